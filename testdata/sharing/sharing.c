// Two threads count to N, in the form that the first argument names.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

struct meter { atomic_long sent, received; };
struct padded_meter { atomic_long sent; char pad[128]; atomic_long received; };
struct plain { volatile long sent, received; };

static _Alignas(64) struct { atomic_long a, b; } stats;
static _Alignas(64) atomic_long slots[2];
static long n;
static void* data;

SEPARATE static void add(atomic_long* counter) {
  for (long i = 0; i < n; i++) atomic_fetch_add(counter, 1);
}
SEPARATE static void send(struct meter* m) {
  for (long i = 0; i < n; i++) atomic_fetch_add(&m->sent, 1);
}
SEPARATE static void receive(struct meter* m) {
  for (long i = 0; i < n; i++) atomic_fetch_add(&m->received, 1);
}
SEPARATE static long look(atomic_long* counter) {
  long sum = 0;
  for (long left = 16 * n; left > 0; left--) sum += atomic_load(counter);
  return sum;
}
SEPARATE static void increment(struct plain* p, long id) {
  if (id) for (long i = 0; i < 4 * n; i++) p->received++;
  else for (long i = 0; i < 4 * n; i++) p->sent++;
}

static void heap(long id) { id ? receive(data) : send(data); }
static void global(long id) { add(id ? &stats.b : &stats.a); }
static void array(long id) { add(&slots[id]); }
static void plain(long id) { increment(data, id); }
static void reader(long id) { id ? (void)look(&stats.b) : add(&stats.a); }
static void padded(long id) { add(id ? &((struct padded_meter*)data)->received : &((struct padded_meter*)data)->sent); }
static void readonly(long id) { look(id ? &stats.b : &stats.a); }
static void same(long id) { send(data); }

// Both threads use both fields.
static void both(long id) {
  for (long i = 0; i < n / 2; i++) stats.a++, stats.b++;
}

// The threads take turns of about a millisecond, each with its own field.
static void handed(long id) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
  static long turn;
  for (long done = 0; done < n; done += 200000) {
    pthread_mutex_lock(&lock);
    while (turn != id) pthread_cond_wait(&changed, &lock);
    for (long i = 0; i < 200000; i++) atomic_fetch_add(id ? &stats.b : &stats.a, 1);
    turn = !id;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
  }
}

static void (*form)(long);
static void* run(void* id) {
  if ((long)id < 2) form((long)id);
  else pause();
  return 0;
}

int main(int argc, char** argv) {
  struct { const char* name; void (*form)(long); } forms[] = {
      {"heap", heap}, {"global", global}, {"array", array}, {"plain", plain}, {"reader", reader}, {"padded", padded},
      {"readonly", readonly}, {"same", same}, {"both", both}, {"handed", handed}, {"processes", global}};
  for (size_t i = 0; argc == 3 && i < sizeof forms / sizeof *forms; i++)
    if (!strcmp(argv[1], forms[i].name)) form = forms[i].form;
  if (!form) return fputs("usage: sharing FORM N\n", stderr), 2;
  n = atol(argv[2]);
  data = memset(aligned_alloc(64, 256), 0, 256);
  pthread_t threads[2];
  if (!strcmp(argv[1], "processes")) {  // each has an idle thread, and its own stats at the same address
    long id = fork() == 0;
    pthread_create(&threads[0], 0, run, (void*)2);
    form(id);
    wait(0);
    return 0;
  }
  for (long i = 0; i < 2; i++) pthread_create(&threads[i], 0, run, (void*)i);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
}
