// Faults in C that Go called. Go's handler then prints a report and, if asked to, aborts.
package main

// __attribute__((noinline)) void fault_in_c(void) { *(volatile int *)16 = 1; }
import "C"

//go:noinline
func callC() { C.fault_in_c() }

func main() { callC() }
