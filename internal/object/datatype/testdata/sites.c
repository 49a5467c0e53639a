// Access sites whose data the program knows: see truth_linux_amd64_test.go.
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define SITE __attribute__((noinline))
#else
#define SITE __attribute__((noipa))
#endif
enum { N = 19 };

struct price { double net, tax; };
struct item { long id; struct price price; short kind; char code[10]; int stock; struct item *next; };
struct link { struct link *next, *prev; };
struct task { long pid, state; struct link run; long ticks, prio; };
struct header { int kind, length; };
struct packet { struct header header; long sent, acked; };
struct note { struct header header; float tone; int left; };
struct word { int tag; union { long number; double real; struct price *price; } as; union { int low; char bytes[8]; }; };
struct bits { unsigned ready : 1, mode : 3, level : 12; unsigned alone : 8; long count; };
struct pair { int first[8], second[8]; long total; };
struct twins { long used, left[4], right[4]; struct price low[4], high[4]; };
struct table { long used; struct price rows[4]; struct item *items; double *weights; };
struct text { long length; int hash; char chars[]; };
struct point { float x, y, z; };
typedef struct { atomic_long hits; atomic_int misses; } meter;

struct item stock[N];
struct table ledger;
long histogram[N], after[N];
double *grid;
struct { long reads, writes; } stats;

SITE long site_walk(struct item *p) { long s = 0; for (; p; p = p->next) s += p->id + p->stock; return s; }
SITE double site_nested(struct item *items, int n) { double s = 0; for (int i = 0; i < n; i++) s += items[i].price.tax; return s; }
SITE void site_stores(struct item *items, int n) { for (int i = 0; i < n; i++) items[i].kind = i, items[i].price.net = i; }
SITE long site_down(struct item *items, int n) { long s = 0; while (n--) s = s * 3 + items[n].stock; return s; }
SITE long site_neighbours(struct item *items, long i) { return items[i + 1].id - items[i - 1].stock + items[2 * i].kind; }
SITE long site_stride(struct item *items, int n, int step) { long s = 0; for (int i = 0; i < n; i += step) s += items[i].code[i % 10]; return s; }
SITE void site_copy(struct item *items, struct task *tasks, int n) { for (int i = 0; i < n; i++) tasks[i].ticks = items[i].stock; }
SITE void site_axpy(double *restrict ys, const double *restrict xs, int n) { for (int i = 0; i < n; i++) ys[i] += 2 * xs[i]; }
SITE void site_overlap(double *ys, const double *xs, int n) { while (n--) *ys++ = *xs++ + 1; }
SITE void site_scale(struct point *points, int n) { for (int i = 0; i < n; i++) points[i].x *= 2, points[i].y *= 2, points[i].z *= 2; }
SITE void site_one_axis(struct point *points, int n) { for (struct point *p = points; p < points + n; p++) p->z = p->y; }
SITE void site_both(struct item *p) { p->price.net = 1; p->price.tax = 2; }
SITE void site_assign(struct item *to, const struct item *from) { struct item *next = to->next; *to = *from; to->next = next; }
static inline double gross(const struct price *p) { return p->net * p->tax; }
SITE double site_inlined(struct item *p) { return gross(&p->price) + gross(&p->next->price); }
SITE struct item *site_second(struct item *p) { return p->next; }
SITE long site_returned(struct item *p) { return site_second(site_second(p))->stock + site_second(p)->kind; }
SITE long site_spilled(struct item *a, struct item *b, struct task *c, struct task *d, struct pair *e, struct bits *f, struct table *g, meter *h) {
  site_second(a);
  return a->id + b->kind + c->pid + d->prio + e->total + f->count + g->used + h->misses;
}
SITE long site_either(struct task *t, int which) { long *p = which ? &t->ticks : &t->prio; return *p; }
SITE int site_either_array(struct pair *p, int which, int i) { int *a = which ? p->first : p->second; return a[i]; }
SITE long site_either_twin(struct twins *t, int which, long i) { return (which ? t->left : t->right)[i]; }
SITE long site_either_element(struct twins *t, int which) { return which ? t->left[1] : t->right[1]; }
SITE double site_either_row(struct twins *t, struct item *p, int which, long i) {
  double *at;
  if (which) { site_second(p)->stock++; at = &t->low[i].tax; } else { p->kind++; at = &t->high[i].tax; }
  site_second(p)->id++;
  return *at;
}
SITE long site_either_type(struct task *t, struct item *p, int which) { long *at = which ? &t->state : &p->id; return *at; }

#define task_of(l) ((struct task *)((char *)(l) - offsetof(struct task, run)))
SITE long site_container(struct link *l) { return task_of(l)->pid + task_of(l)->ticks + task_of(l)->prio; }
SITE long site_container_walk(struct link *l) { long s = 0; for (; l; l = l->next) s += task_of(l)->state + task_of(l)->prio; return s; }
SITE long site_container_named(struct link *l) { long s = 0; for (; l; l = l->next) { struct task *t = task_of(l); s += t->ticks * t->pid; } return s; }
SITE long site_downcast(struct header *h) { return h->kind ? ((struct packet *)h)->sent + ((struct packet *)h)->acked : ((struct note *)h)->left; }
SITE long site_downcast_named(struct header *h) {
  if (h->kind) { struct packet *p = (struct packet *)h; return p->acked + h->length; }
  struct note *n = (struct note *)h;
  return n->tone + n->left;
}
SITE long site_void(void *arg) { struct task *t = arg; return t->state + (t->run.next->prev != 0); }
SITE long site_after_header(struct header *h) { return ((long *)(h + 1))[1]; }
SITE double site_union(struct word *w) { return w->tag == 0 ? w->as.number : w->tag == 1 ? w->as.real : w->as.price->tax; }
SITE int site_unnamed_union(struct word *w) { return w->low + w->bytes[6]; }
SITE void site_bits(struct bits *b) { b->mode = b->level; b->alone++; b->count += b->ready; }
SITE long site_arrays(struct pair *p, long i) { return p->first[i] + p->second[i - 1] + p->second[i + 1] + p->first[i + 5]; }
SITE void site_array_loop(struct pair *p, int n) { for (int i = 1; i < n; i++) p->total += p->second[i - 1] * p->first[i]; }
SITE double site_rows(struct table *t, int i) { return t->rows[i].tax + t->rows[3].net + t->items[i].price.net + t->weights[i]; }
SITE int site_flexible(struct text *t) { for (long i = 0; i < t->length; i++) t->hash = t->hash * 31 + t->chars[i]; return t->chars[17]; }
SITE void site_atomic(meter *m) { m->hits++; atomic_exchange(&m->misses, 2); }
SITE long site_globals(long i) { stats.reads++; ledger.used++; return stock[i].stock + stock[3].kind + histogram[i] + after[i - 1] + histogram[i - 1]; }
SITE long site_global_biased(long i) { return after[i - 9] + histogram[i - 9]; }
SITE void site_copy_whole(struct pair *to, struct pair *from) { *to = *from; }
SITE double site_global_walk(int n) { double s = 0; for (int i = 0; i < n; i++) s += stock[i].price.net * grid[i] + histogram[i]++; return s + stats.writes; }
SITE long site_global_either(int which, int i) { long *a = which ? histogram : after; return a[i]; }
SITE double site_global_nested(int i) { return ledger.rows[i].net + ledger.items[i].stock + ledger.weights[i]; }
SITE long site_switch(struct item *p, struct task *t, int k) {
  switch (k) { case 0: return p->id; case 1: return t->pid; case 2: return p->kind; case 3: return t->state; case 4: return p->stock; case 5: return t->prio; }
  return 0;
}

static void know(const volatile void *at, size_t size, const char *outer, const char *name) { printf("%p %zu %s%s\n", at, size, outer, name); }
#define KNOW(p, outer, member) know(&(p)->member, sizeof (p)->member, outer, "." #member)
#define ARRAY(p, count, name) know(p, (count) * sizeof *(p), "@", name)
static void know_price(struct price *p, const char *outer) { KNOW(p, outer, net); KNOW(p, outer, tax); KNOW(p, "price", net); KNOW(p, "price", tax); }
static void know_header(struct header *h, const char *outer) { KNOW(h, outer, kind); KNOW(h, outer, length); KNOW(h, "header", kind); KNOW(h, "header", length); }

static void know_items(struct item *p) {
  for (int i = 0; i < N; i++, p++) {
    KNOW(p, "item", id); KNOW(p, "item", kind); KNOW(p, "item", code); KNOW(p, "item", stock); KNOW(p, "item", next);
    know_price(&p->price, "item.price");
    p->next = i + 1 < N ? p + 1 : 0;
  }
}

static void know_table(struct table *t, struct item *items, double *weights) {
  KNOW(t, "table", used); KNOW(t, "table", items); KNOW(t, "table", weights);
  for (int i = 0; i < 4; i++) know_price(&t->rows[i], "table.rows");
  t->items = items, t->weights = weights;
  ARRAY(items, N, "table.items[]"); ARRAY(weights, N, "table.weights[]");
}

#define NEW(type, name) type *name = calloc(N, sizeof(type)); ARRAY(name, N, #name)

int main(void) {
  NEW(struct item, items); NEW(struct task, tasks); NEW(double, xs); NEW(double, ys); NEW(double, weights); NEW(struct point, points);
  NEW(struct packet, packet); NEW(struct note, note); NEW(struct word, word); NEW(struct bits, bits); NEW(struct pair, pair);
  NEW(struct twins, twins); NEW(struct table, table); NEW(struct text, text); NEW(meter, m);
  grid = calloc(N, sizeof *grid);
  ARRAY(grid, N, "grid"); ARRAY(stock, N, "stock"); ARRAY(histogram, N, "histogram"); ARRAY(after, N, "after");
  ARRAY(&ledger, 1, "ledger"); ARRAY(&stats, 1, "stats"); ARRAY(&grid, 1, "grid");
  // What the sites' own pointers are called while they point there.
  ARRAY(items, N, "p"); ARRAY(tasks, N, "p"); ARRAY(points, N, "p"); ARRAY(tasks, N, "at"); ARRAY(items, N, "at"); ARRAY(tasks, N, "t");
  ARRAY(twins, 1, "at"); ARRAY(pair, 1, "a"); ARRAY(histogram, N, "a"); ARRAY(after, N, "a");
  KNOW(twins, "twins", left); KNOW(twins, "twins", right);
  for (int i = 0; i < 4; i++) know_price(&twins->low[i], "twins.low"), know_price(&twins->high[i], "twins.high");
  know_items(items); know_items(stock); know_table(table, items, weights); know_table(&ledger, items, weights);
  for (int i = 0; i < N; i++) {
    struct task *t = &tasks[i];
    KNOW(t, "task", pid); KNOW(t, "task", state); KNOW(t, "task", ticks); KNOW(t, "task", prio);
    KNOW(t, "task", run.next); KNOW(t, "task", run.prev); KNOW(&t->run, "link", next); KNOW(&t->run, "link", prev);
    t->run.next = i + 1 < N ? &t[1].run : 0, t->run.prev = i ? &t[-1].run : 0;
    KNOW(&points[i], "point", x); KNOW(&points[i], "point", y); KNOW(&points[i], "point", z);
  }
  know_header(&packet->header, "packet.header"); KNOW(packet, "packet", sent); KNOW(packet, "packet", acked);
  know_header(&note->header, "note.header"); KNOW(note, "note", tone); KNOW(note, "note", left);
  KNOW(word, "word", tag); KNOW(word, "word", as); KNOW(word, "word", bytes);
  know(bits, 2, "bits", ".ready, mode and level"); know((char *)bits + 1, 1, "bits", ".level"); know((char *)bits + 2, 1, "bits", ".alone");
  KNOW(bits, "bits", count); KNOW(pair, "pair", first); KNOW(pair, "pair", second); KNOW(pair, "pair", total);
  KNOW(text, "text", length); KNOW(text, "text", hash); know(text->chars, 40, "text", ".chars");
  KNOW(m, "meter", hits); KNOW(m, "meter", misses); KNOW(&stats, "stats", reads); KNOW(&stats, "stats", writes);
  packet->header.kind = 1, text->length = 40;
  fflush(stdout);

  raise(SIGUSR1);
  volatile double sink = 0;
  volatile int n = N, one = 1, two = 2;
  sink += site_walk(items) + site_nested(items, n) + site_down(items, n) + site_neighbours(items, two) + site_stride(items, n, two);
  site_stores(items, n); site_copy(items, tasks, n); site_axpy(ys, xs, n); site_overlap(ys, xs, n); site_scale(points, n);
  site_one_axis(points, n); site_both(items); site_assign(items, items + 3); site_bits(bits); site_array_loop(pair, 4 * two);
  site_atomic(m); site_copy_whole(pair, pair);
  sink += site_inlined(items) + site_returned(items) + site_spilled(items, items, tasks, tasks, pair, bits, table, m);
  for (int k = 0; k < 2 * one; k++) {
    struct header *h = k ? &packet->header : &note->header;
    sink += site_either(tasks, k) + site_either_array(pair, k, two) + site_either_type(tasks, items, k) + site_global_either(k, two);
    sink += site_either_twin(twins, k, two) + site_either_element(twins, k) + site_either_row(twins, items, k, two);
    sink += site_downcast(h) + site_downcast_named(h);
  }
  for (word->tag = 0; word->tag < 3; word->tag++) word->as.price = &items->price, sink += site_union(word);
  for (int k = 0; k < 3 * two; k++) sink += site_switch(items, tasks, k);
  sink += site_container(&tasks->run) + site_container_walk(&tasks->run) + site_container_named(&tasks->run) + site_void(tasks);
  sink += site_after_header(&packet->header) + site_unnamed_union(word) + site_arrays(pair, one) + site_rows(table, two);
  sink += site_flexible(text) + site_globals(one) + site_global_walk(n) + site_global_nested(two);
  raise(SIGUSR1);
}
