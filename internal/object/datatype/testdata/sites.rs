// Access sites whose data the program knows: see truth_linux_amd64_test.go.
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const N: usize = 19;

#[derive(Clone, Default)]
pub struct Price { net: f64, tax: f64 }
#[derive(Clone, Default)]
pub struct Item { kind: u8, id: u64, price: Price, stock: u32, seen: Cell<u16> }
pub struct Node { weight: u64, next: Option<Box<Node>> }
pub struct Shelf { row: u32, prices: [Price; 4], weights: Vec<f64>, items: Vec<Item>, best: Box<Item>, span: (u32, u64) }
pub struct Slot<T> { key: u64, value: T }
pub enum Shape { Dot, Square(u64), Boxed(Box<Price>) }
pub struct Drawing { layer: u64, shape: Shape }
pub struct Tally { hits: AtomicU64, misses: AtomicU64 }
static TALLY: Tally = Tally { hits: AtomicU64::new(0), misses: AtomicU64::new(0) };

macro_rules! sites { ($($site:item)*) => { $(#[no_mangle] #[inline(never)] $site)* } }
sites! {
pub fn site_iter(items: &[Item]) -> f64 { items.iter().map(|item| item.price.tax).sum() }
pub fn site_for(items: &mut [Item]) { for item in items { item.stock += item.kind as u32 } }
pub fn site_index(items: &[Item], i: usize) -> u64 { items[i].id + items[i + 1].stock as u64 }
pub fn site_reverse(items: &Vec<Item>) -> u64 { items.iter().rev().fold(0, |s, item| s * 3 + item.id) }
pub fn site_zip(items: &[Item], slots: &mut [Slot<u32>]) { for (item, slot) in items.iter().zip(slots) { slot.value = item.stock } }
pub fn site_walk(mut node: &Node) -> u64 { let mut s = 0; while let Some(next) = &node.next { s += node.weight; node = next } s }
pub fn site_plain(weights: &[f64], step: usize) -> f64 { let (mut s, mut i) = (0.0, 0); while i < weights.len() { s += weights[i]; i += step } s }
pub fn site_shelf(shelf: &mut Shelf, i: usize) -> f64 { shelf.row += 1; shelf.span.1 += 2; shelf.prices[i].net + shelf.weights[i] + shelf.items[i].price.net + shelf.best.price.tax }
pub fn site_cell(item: &Item) { item.seen.set(item.seen.get() + 1) }
pub fn site_rc(shared: &Rc<RefCell<Item>>) -> u64 { shared.borrow_mut().stock += 1; shared.borrow().id }
pub fn site_generic(slots: &[Slot<u32>], key: u64) -> u32 { slots.iter().find(|slot| slot.key == key).map_or(0, |slot| slot.value) }
pub fn site_enum(drawing: &Drawing) -> u64 { drawing.layer + match &drawing.shape { Shape::Dot => 0, Shape::Square(side) => *side, Shape::Boxed(price) => price.tax as u64 } }
pub fn site_atomic(tally: &Tally) { tally.hits.fetch_add(1, Relaxed); TALLY.misses.fetch_add(1, Relaxed); }
pub fn site_arc(tally: &Arc<Tally>) { tally.misses.fetch_add(1, Relaxed); }
pub fn site_clone(items: &mut [Item]) { items[0] = items[2].clone() }
}

fn know<T: ?Sized>(at: &T, outer: &str, name: &str) { println!("{:p} {} {outer}{name}", at as *const T as *const u8, size_of_val(at)) }
macro_rules! know { ($p:expr, $outer:expr, $($member:ident)*) => { $(know(&$p.$member, $outer, concat!(".", stringify!($member)));)* } }
fn know_price(p: &Price, outer: &str) { know!(p, outer, net tax); know!(p, "sites::Price", net tax); }
fn know_item(p: &Item, outer: &str) {
    for outer in [outer, "sites::Item"] { know!(p, outer, kind id stock seen); know_price(&p.price, &format!("{outer}.price")) }
}

extern "C" { fn raise(signal: i32) -> i32; }
const SIGUSR1: i32 = 10;

fn main() {
    let mut shelf = Box::new(Shelf { row: 0, prices: Default::default(), weights: vec![0.0; N], items: vec![Item::default(); N], best: Box::default(), span: (0, 0) });
    let mut slots: Vec<_> = (0..N as u64).map(|key| Slot { key, value: 1u32 }).collect();
    let list = (0..N as u64).fold(None, |next, weight| Some(Box::new(Node { weight, next }))).unwrap();
    let shared = Rc::new(RefCell::new(Item::default()));
    let drawings = Vec::from([Shape::Dot, Shape::Square(2), Shape::Boxed(Box::default())].map(|shape| Drawing { layer: 1, shape }));
    let tally = Box::new(Tally { hits: AtomicU64::new(0), misses: AtomicU64::new(0) });
    let counted = Arc::new(Tally { hits: AtomicU64::new(0), misses: AtomicU64::new(0) });
    know!(shelf, "sites::Shelf", row weights items best);
    for name in [".buf", ".len"] { know(&shelf.items, "*", name) }
    know(&shelf.span.1, "sites::Shelf", ".span.1");
    shelf.prices.iter().for_each(|p| know_price(p, "sites::Shelf.prices"));
    shelf.items.iter().chain([&*shelf.best]).for_each(|p| know_item(p, "sites::Item"));
    know_item(&shared.borrow(), "*.value");
    slots.iter().for_each(|slot| { know!(slot, "sites::Slot<u32>", key value); });
    std::iter::successors(Some(&list), |node| node.next.as_ref()).for_each(|node| { know!(node, "sites::Node", weight next); });
    for drawing in &drawings {
        know!(drawing, "sites::Drawing", layer shape);
        know(&drawing.shape, "sites::Shape", "");
        if let Shape::Boxed(price) = &drawing.shape { know_price(price, "sites::Price") }
    }
    for t in [&*tally, &*counted, &TALLY] { know!(t, "sites::Tally", hits misses); }
    know(&TALLY, "@", "sites::TALLY");
    for name in ["items", "sites::Shelf.items[]"] { know(&shelf.items[..], "@", name) }
    for name in ["weights", "sites::Shelf.weights[]"] { know(&shelf.weights[..], "@", name) }
    know(&shelf.items[..], "@", "item");
    for name in ["slots", "slot"] { know(&slots[..], "@", name) }

    unsafe { raise(SIGUSR1) };
    let two = black_box(2);
    black_box((site_iter(&shelf.items), site_index(&shelf.items, two), site_reverse(&shelf.items), site_walk(&list), site_plain(&shelf.weights, two)));
    site_for(black_box(&mut shelf.items));
    site_zip(&shelf.items, black_box(&mut slots));
    site_cell(black_box(&shelf.best));
    site_atomic(black_box(&tally));
    site_arc(black_box(&counted));
    site_clone(black_box(&mut shelf.items));
    black_box((site_shelf(&mut shelf, two), site_rc(&shared), site_generic(&slots, black_box(7))));
    drawings.iter().for_each(|drawing| { black_box(site_enum(drawing)); });
    unsafe { raise(SIGUSR1) };
}
