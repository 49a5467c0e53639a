// Gowaits waits on a timer, for which Go parks the goroutine and leaves every thread without work.
package main

import "time"

func main() { time.Sleep(400 * time.Millisecond) }
