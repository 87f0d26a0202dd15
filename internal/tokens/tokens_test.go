package tokens

import "testing"

// The counts are the larger of those of OpenAI's cl100k_base and o200k_base.
func TestEstimateIsALittleHigh(t *testing.T) {
	for text, count := range map[string]int{
		"": 0,
		"Retry sends a failed request again, after a pause that doubles each time.": 15,
		"func (c *Client) parseToken(text string) error {\n\treturn nil\n}\n":       17,
		"{\"id\": 1234567, \"ratio\": 0.25, \"tags\": [\"a\", \"b\"]}":              26,
		"在索引中搜索代码":                                 6,
		"e950d313a932bc6cccbc95376b3821cd2f8b5af4": 23,
	} {
		if got := Estimate(text); got < count || got > 2*count {
			t.Errorf("%q has %d tokens, but is given %d", text, count, got)
		}
	}
}
