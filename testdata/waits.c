// Threads whose waits are known.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
static volatile long sink;
static long n;
static int there[2], back[2];
static pthread_mutex_t hot = PTHREAD_MUTEX_INITIALIZER, cold = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs = PTHREAD_COND_INITIALIZER;

static long now(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1000000000L + t.tv_nsec;
}

// off_cpu grows by the time for which the calling thread does not run.
static long off_cpu(void) { return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID); }

static pthread_t start(void* (*run)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, 0, run, 0) != 0) exit(1);
  return thread;
}

NOINLINE static void poll_often(void) {
  for (int i = 0; i < 50; i++) usleep(100); // line:short
}

NOINLINE static void wait_long(void) {
  usleep(n * 1000); // line:long
  sink++;
}

// deep keeps its callers beyond the stack that a context switch copies.
NOINLINE static void deep(void) {
  volatile char large[8192];
  large[0] = 0;
  wait_long();
  sink += large[0];
}

// sleeps prints the nanoseconds that it spent off the CPU in wait_long, and in all.
static void sleeps(void) {
  long before = off_cpu();
  poll_often();
  long polled = off_cpu();
  deep();
  long after = off_cpu();
  printf("%ld %ld\n", after - polled, after - before);
}

static void* write_late(void* unused) {
  usleep(n * 1000);
  if (write(there[1], "x", 1) != 1) exit(1);
  return unused;
}

NOINLINE static void read_pipe(int fd) {
  char byte;
  if (read(fd, &byte, 1) != 1) exit(1); // line:pipe
}

static void* take_locks(void* unused) {
  for (int i = 0; i < 3; i++) {
    pthread_mutex_lock(&hot); // line:hot
    usleep(n * 1000);
    pthread_mutex_unlock(&hot);
    pthread_mutex_lock(&cold); // line:cold
    pthread_mutex_unlock(&cold);
  }
  return unused;
}

static void* read_table(void* lock) {
  pthread_rwlock_rdlock(lock); // line:reader
  pthread_rwlock_unlock(lock);
  return 0;
}

static void* write_table(void* lock) {
  pthread_rwlock_wrlock(lock); // line:writer
  pthread_rwlock_unlock(lock);
  return 0;
}

// hold_rwlock keeps a reader and a writer waiting for all of their lives.
static void hold_rwlock(void) {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_t reader, writer;
  pthread_rwlock_wrlock(&lock);
  if (pthread_create(&reader, 0, read_table, &lock) != 0 || pthread_create(&writer, 0, write_table, &lock) != 0) exit(1);
  wait_long();
  pthread_rwlock_unlock(&lock);
  pthread_join(reader, 0);
  pthread_join(writer, 0);
}

static void* await_job(void* unused) {
  pthread_mutex_lock(&cold);
  while (!sink) pthread_cond_wait(&jobs, &cold);
  pthread_mutex_unlock(&cold);
  return unused;
}

static void* await_signal(void* unused) {
  pause();
  return unused;
}

// pool has eight workers that never get a job, and a thread that the exit ends.
static void pool(void) {
  pthread_t workers[8];
  for (int i = 0; i < 8; i++) workers[i] = start(await_job);
  start(await_signal);
  wait_long();
  pthread_mutex_lock(&cold);
  pthread_cond_broadcast(&jobs);
  pthread_mutex_unlock(&cold);
  for (int i = 0; i < 8; i++) pthread_join(workers[i], 0);
}

// time_out sleeps as Java does: on a condition that nobody signals.
static void* time_out(void* unused) {
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  long until = now(CLOCK_REALTIME) + n * 1000000;
  pthread_mutex_lock(&hot);
  pthread_cond_timedwait(&never, &hot, &(struct timespec){until / 1000000000, until % 1000000000}); // line:timed
  pthread_mutex_unlock(&hot);
  return unused;
}

static void* answer(void* unused) {
  for (long i = 0; i < n; i++) {
    read_pipe(there[0]);
    if (write(back[1], "x", 1) != 1) exit(1);
  }
  return unused;
}

// ping_pong has two threads take turns on one CPU, and prints for how many nanoseconds.
static void ping_pong(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  long began = now(CLOCK_MONOTONIC);
  pthread_t other = start(answer);
  for (long i = 0; i < n; i++) {
    if (write(there[1], "x", 1) != 1) exit(1);
    read_pipe(back[0]);
  }
  pthread_join(other, 0);
  printf("%ld\n", now(CLOCK_MONOTONIC) - began);
}

// usage: waits sleep|pipe|lock|rwlock|pool|join MILLISECONDS, or waits ping-pong ROUNDS
int main(int argc, char** argv) {
  if (argc != 3 || pipe(there) != 0 || pipe(back) != 0) return 2;
  n = atol(argv[2]);
  if (!strcmp(argv[1], "sleep")) sleeps();
  if (!strcmp(argv[1], "rwlock")) hold_rwlock();
  if (!strcmp(argv[1], "pool")) pool();
  if (!strcmp(argv[1], "ping-pong")) ping_pong();
  if (!strcmp(argv[1], "join")) {
    start(await_job);
    usleep(n * 100); // without any other wait, no thread would be set apart
    pthread_join(start(time_out), 0);
  }
  if (!strcmp(argv[1], "pipe")) {
    start(write_late);
    read_pipe(there[0]);
  }
  if (!strcmp(argv[1], "lock")) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) threads[i] = start(take_locks);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
  }
  return 0;
}
