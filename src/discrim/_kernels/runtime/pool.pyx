"""A fork-join pool for tasks that run without the GIL.

Callers cut their work by its shape alone, so any number of threads gives the same bits. The
calling thread takes tasks too, and takes all of them when the pool is busy (a nested call, or
another Python thread) or when no thread can start. Workers spin briefly before they sleep,
which makes a hand-over cheap enough for the inner steps of a factorisation.
"""
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_release_lock, PyThread_type_lock
)
from libc.stdlib cimport free
from posix.stdlib cimport posix_memalign
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

import os
import threading

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t*, void* attributes, void* (*main)(void*) noexcept nogil, void*)
    int pthread_detach(pthread_t thread)
    int sched_yield()

cdef extern from "Python.h" nogil:
    ctypedef struct Py_tss_t
    Py_tss_t* PyThread_tss_alloc()
    int PyThread_tss_create(Py_tss_t* key)
    void* PyThread_tss_get(Py_tss_t* key)
    int PyThread_tss_set(Py_tss_t* key, void* value)
    PyThread_type_lock PyThread_allocate_lock()
    unsigned long PyThread_get_thread_ident()
    int PyErr_CheckSignals()

cdef extern from * nogil:
    enum:
        IN_ORDER "__ATOMIC_SEQ_CST"
    Py_ssize_t atomic_load "__atomic_load_n" (Py_ssize_t* cell, int order)
    Py_ssize_t atomic_swap "__atomic_exchange_n" (Py_ssize_t* cell, Py_ssize_t value, int order)
    Py_ssize_t atomic_add "__atomic_fetch_add" (Py_ssize_t* cell, Py_ssize_t value, int order)

cdef enum:
    CAPACITY = 256
    READS_PER_YIELD = 512

MAX_THREADS = CAPACITY
cdef double SPIN_SECONDS = 300e-6
cdef double POLL_SECONDS = 0.05

cdef struct Batch:
    Task task
    void* job
    Py_ssize_t count
    Py_ssize_t next
    Py_ssize_t status

cdef struct Worker:
    PyThread_type_lock bell
    Py_ssize_t asleep

cdef struct Pool:
    Py_ssize_t owned    # 1 while a caller is using the pool.
    Py_ssize_t epoch    # Counts the batches posted.
    Py_ssize_t invited  # Workers below this index may enter the batch.
    Py_ssize_t inside   # Workers that may be reading the batch.
    Py_ssize_t started
    Batch* batch

cdef Pool pool
cdef Worker[CAPACITY] workers
cdef Py_ssize_t default_threads = 1
cdef Py_tss_t* thread_limit = PyThread_tss_alloc()
cdef unsigned long main_thread = threading.main_thread().ident
cdef double last_poll = 0

if thread_limit == NULL or PyThread_tss_create(thread_limit):
    raise MemoryError


cdef double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef Status poll() noexcept nogil:
    """Run Python's signal handlers now and then. A handler's exception waits for `check`."""
    global last_poll
    cdef int raised
    if PyThread_get_thread_ident() != main_thread or now() - last_poll < POLL_SECONDS:
        return OK
    with gil:
        raised = PyErr_CheckSignals()
    last_poll = now()
    return INTERRUPTED if raised else OK


cdef int check(Status status) except -1:
    if status == NO_MEMORY:
        raise MemoryError("not enough memory for a kernel's workspace")
    return -1 if status == INTERRUPTED else 0


cdef double* allocate(Py_ssize_t doubles) noexcept nogil:
    """Return memory that starts on a cache line, to be given to `release`; or NULL."""
    cdef void* memory
    if posix_memalign(&memory, 64, max(doubles, 1) * sizeof(double)):
        return NULL
    return <double*>memory


cdef void release(void* memory) noexcept nogil:
    free(memory)


cdef void drain(Batch* batch) noexcept nogil:
    cdef Py_ssize_t index
    cdef Status status
    while atomic_load(&batch.status, IN_ORDER) == OK:
        index = atomic_add(&batch.next, 1, IN_ORDER)
        if index >= batch.count:
            return
        status = batch.task(batch.job, index)
        if status == OK:
            status = poll()
        # An interruption has an exception pending, so no other status may replace it.
        if status != OK and atomic_swap(&batch.status, status, IN_ORDER) == INTERRUPTED:
            atomic_swap(&batch.status, INTERRUPTED, IN_ORDER)


cdef bint changes_soon(Py_ssize_t* cell, Py_ssize_t value) noexcept nogil:
    cdef int _read
    for _read in range(READS_PER_YIELD):
        if atomic_load(cell, IN_ORDER) != value:
            return True
    sched_yield()
    return False


cdef void* serve(void* argument) noexcept nogil:
    cdef Py_ssize_t index = <Py_ssize_t>argument, seen = -1
    cdef Worker* worker = &workers[index]
    cdef double bedtime = 0
    while True:
        if changes_soon(&pool.epoch, seen):
            seen = atomic_load(&pool.epoch, IN_ORDER)
            atomic_add(&pool.inside, 1, IN_ORDER)
            if index < atomic_load(&pool.invited, IN_ORDER):
                drain(pool.batch)
                bedtime = now() + SPIN_SECONDS
            atomic_add(&pool.inside, -1, IN_ORDER)
        if now() > bedtime:
            # Whoever clears `asleep` decides whether the bell rings, so no wake-up is lost.
            atomic_swap(&worker.asleep, 1, IN_ORDER)
            if (
                atomic_load(&pool.epoch, IN_ORDER) == seen
                or not atomic_swap(&worker.asleep, 0, IN_ORDER)
            ):
                PyThread_acquire_lock(worker.bell, WAIT_LOCK)
                bedtime = now() + SPIN_SECONDS


cdef void start_workers(Py_ssize_t count) noexcept nogil:
    cdef Worker* worker
    cdef pthread_t thread
    while pool.started < count:
        worker = &workers[pool.started]
        if worker.bell == NULL:
            worker.bell = PyThread_allocate_lock()
            if worker.bell == NULL:
                return
            PyThread_acquire_lock(worker.bell, WAIT_LOCK)
        if pthread_create(&thread, NULL, serve, <void*>pool.started):
            return
        pthread_detach(thread)
        pool.started += 1


cdef Py_ssize_t allowed_threads() noexcept nogil:
    return <Py_ssize_t>PyThread_tss_get(thread_limit) or default_threads


cdef Status run_tasks(Task task, void* job, Py_ssize_t count) noexcept nogil:
    """Call task(job, i) for each i below `count`, in any order, until one fails."""
    cdef Batch batch = Batch(task, job, count, 0, OK)
    cdef Py_ssize_t helpers, i
    if count == 1:
        return task(job, 0)
    helpers = min(allowed_threads(), count) - 1
    if helpers <= 0 or atomic_swap(&pool.owned, 1, IN_ORDER):
        drain(&batch)
        return <Status>batch.status

    start_workers(helpers)
    pool.batch = &batch
    atomic_swap(&pool.invited, helpers, IN_ORDER)
    atomic_add(&pool.epoch, 1, IN_ORDER)
    for i in range(min(helpers, pool.started)):
        if atomic_swap(&workers[i].asleep, 0, IN_ORDER):
            PyThread_release_lock(workers[i].bell)
    drain(&batch)
    atomic_swap(&pool.invited, 0, IN_ORDER)
    i = atomic_load(&pool.inside, IN_ORDER)
    while i:
        changes_soon(&pool.inside, i)
        i = atomic_load(&pool.inside, IN_ORDER)
    atomic_swap(&pool.owned, 0, IN_ORDER)
    return <Status>batch.status


def thread_count():
    """The most threads that a kernel called from this thread will use."""
    return allowed_threads()


def set_default_threads(Py_ssize_t count):
    global default_threads
    default_threads = max(1, min(count, CAPACITY))


def swap_thread_limit(Py_ssize_t count):
    """Set the calling thread's limit (0 for the default), and return the one it had."""
    previous = <Py_ssize_t>PyThread_tss_get(thread_limit)
    if PyThread_tss_set(thread_limit, <void*><Py_ssize_t>max(0, min(count, CAPACITY))):
        raise MemoryError
    return previous


def _forget_workers():
    """A forked child has none of its parent's threads."""
    global pool, main_thread
    cdef Py_ssize_t i
    pool = Pool(0, 0, 0, 0, 0, NULL)
    for i in range(CAPACITY):
        workers[i] = Worker(NULL, 0)
    main_thread = PyThread_get_thread_ident()


os.register_at_fork(after_in_child=_forget_workers)
