"""Threads, memory and the choice of instruction set: what every other kernel runs on."""
