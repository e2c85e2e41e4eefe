"""Vector loops, built once per instruction set and reached through `dispatch`."""
