# Everything that the kernels ask of the operating system and the compiler: threads, atomics, the
# clock and aligned memory. Only pool.pyx uses it. Locks and thread-local values come from Python's
# own portable layer, and discrim/_platform.py has the calls that are made from Python.
from libc.signal cimport SIGBUS, SIGFPE, SIGILL, SIGSEGV
from libc.stdlib cimport free
from posix.signal cimport SIG_SETMASK, sigdelset, sigfillset, sigset_t
from posix.stdlib cimport posix_memalign
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

ctypedef void* (*ThreadMain)(void* argument) noexcept nogil

cdef extern from "<pthread.h>" nogil:
    ctypedef struct Thread "pthread_t":
        pass
    int pthread_create(Thread* thread, void* attributes, ThreadMain main, void* argument)
    int pthread_join(Thread thread, void** result)
    int pthread_sigmask(int how, sigset_t* mask, sigset_t* previous)
    int yield_cpu "sched_yield" ()

cdef extern from * nogil:
    """
    #define atomic_read(cell) __atomic_load_n(cell, __ATOMIC_SEQ_CST)
    #define atomic_swap(cell, value) __atomic_exchange_n(cell, value, __ATOMIC_SEQ_CST)
    #define atomic_add(cell, value) __atomic_fetch_add(cell, value, __ATOMIC_SEQ_CST)
    """
    # Each returns the value that the cell had before.
    Py_ssize_t atomic_read(Py_ssize_t* cell)
    Py_ssize_t atomic_swap(Py_ssize_t* cell, Py_ssize_t value)
    Py_ssize_t atomic_add(Py_ssize_t* cell, Py_ssize_t value)


cdef inline bint start_thread(Thread* thread, ThreadMain main, void* argument) noexcept nogil:
    """Start a thread that takes no signals, and return whether it started.

    A signal goes to any thread that does not block it, so the program could not hold one back by
    blocking it in its own threads. A new thread inherits its creator's mask, which leaves no
    moment at which it is exposed.
    """
    cdef sigset_t blocked, previous
    cdef int error
    sigfillset(&blocked)
    # These report the thread's own faults. POSIX leaves a blocked one undefined, and on Linux it
    # would end the process with no word from faulthandler or a sanitizer.
    sigdelset(&blocked, SIGBUS)
    sigdelset(&blocked, SIGFPE)
    sigdelset(&blocked, SIGILL)
    sigdelset(&blocked, SIGSEGV)
    pthread_sigmask(SIG_SETMASK, &blocked, &previous)
    error = pthread_create(thread, NULL, main, argument)
    pthread_sigmask(SIG_SETMASK, &previous, NULL)
    return error == 0


cdef inline void join_thread(Thread thread) noexcept nogil:
    pthread_join(thread, NULL)


cdef inline double now() noexcept nogil:
    """Seconds on a clock that never goes back."""
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef inline void* allocate_aligned(size_t alignment, size_t size) noexcept nogil:
    """Return memory for `free_aligned` to take back, or NULL."""
    cdef void* memory
    return NULL if posix_memalign(&memory, alignment, size) else memory


cdef inline void free_aligned(void* memory) noexcept nogil:
    free(memory)
