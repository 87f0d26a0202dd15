//go:build !windows

package term

import "os"

func enableSequences(*os.File) bool { return true }
