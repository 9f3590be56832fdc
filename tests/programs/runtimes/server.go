// A Go program that calls C, and lives or ends as its argument says.
package main

// static int answer(void) { return 42; }
import "C"

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

type order struct{ price int }

//go:noinline
func priceOf(item *order) (price int) {
	return item.price
}

// Preemption signals, collections and a recovered fault.
func work() {
	defer func() { _ = recover() }()
	for start := time.Now(); time.Since(start) < 100*time.Millisecond; {
		go runtime.GC()
		for i := 0; i < 1000; i++ {
			C.answer()
		}
	}
	priceOf(nil)
}

func main() {
	signals := make(chan os.Signal, 1)
	switch os.Args[1] {
	case "work":
		work()
	case "crash":
		priceOf(nil)
	case "take-38":
		signal.Notify(signals, syscall.Signal(38))
		<-signals
	case "graceful":
		signal.Notify(signals, syscall.SIGTERM)
		fmt.Println(os.Getpid())
		<-signals
	case "abrupt":
		fmt.Println(os.Getpid())
		time.Sleep(time.Hour)
	}
}
