// Allocates, sorts and switches goroutines for the milliseconds of its argument, so that the
// collector, the scheduler and signals all get their share.
package main

import (
	"os"
	"sort"
	"strconv"
	"time"
)

//go:noinline
func churn() int {
	words := make([]string, 0)
	for i := 0; i < 20000; i++ {
		words = append(words, strconv.Itoa(i*7919%10007))
	}
	sort.Strings(words) // the calling line
	return len(words)
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	results := make(chan int)
	for start := time.Now(); time.Since(start).Milliseconds() < int64(milliseconds); <-results {
		go func() { results <- churn() }()
	}
}
