package term

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableSequences asks the console to act on escape sequences, which old ones cannot.
func enableSequences(file *os.File) bool {
	var mode uint32
	console := windows.Handle(file.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
