// Sleeps for 200 ms.
fn main() {
    std::thread::sleep(std::time::Duration::from_millis(200)); // line:nap
    println!("awake");
}
