// Allocates, sorts and switches goroutines for a while, so that the collector, the scheduler and
// signals all get their share.
package main

import (
	"sort"
	"strconv"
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
	results := make(chan int)
	for i := 0; i < 150; i++ {
		go func() { results <- churn() }()
		<-results
	}
}
