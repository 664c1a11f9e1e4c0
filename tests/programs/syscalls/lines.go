// Writes 100 lines from several goroutines. Go makes its system calls without libc.
package main

import (
	"os"
	"sync"
)

func save(file *os.File, done *sync.WaitGroup) {
	for i := 0; i < 25; i++ {
		file.WriteString("line\n")
	}
	done.Done()
}

func main() {
	file, _ := os.Create("lines.txt")
	var done sync.WaitGroup
	done.Add(4)
	for i := 0; i < 4; i++ {
		go save(file, &done)
	}
	done.Wait()
}
