package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex/internal/term"
)

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON, one object a line")
}

func (a *app) printJSON(value any) error {
	line, err := term.JSON(value)
	if err == nil {
		_, err = a.stdout.Write(line)
	}
	return err
}

// number writes n, which is not negative, with commas.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

func size(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.0f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
