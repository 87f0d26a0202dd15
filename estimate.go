package merkledex

import "context"

// An Estimate says what [Index.Update] would do.
type Estimate struct {
	// Files and Chunks count what the index would then hold.
	Files  int `json:"files"`
	Chunks int `json:"chunks"`
	// ToEmbed counts the chunks that would go to the embedder, unless a [Remote] has them.
	ToEmbed int `json:"to_embed"`
	// Tokens is about how many those hold. Tokenizers differ.
	Tokens int `json:"tokens"`
}

// Estimate is a dry run of [Index.Update]. It embeds, sends and saves nothing.
func (ix *Index) Estimate(ctx context.Context) (estimate Estimate, err error) {
	err = ix.run(ctx, func(ctx context.Context) error {
		e, err := ix.core.Estimate(ctx)
		estimate = Estimate(e)
		return err
	})
	return estimate, err
}
