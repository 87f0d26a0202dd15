package rank

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/internal/wordvec"
	"github.com/merkledex/merkledex/merkle"
)

const testModel = "model"

type file struct{ path, text string }

// viewOf spreads files over segments, beside entries that no file uses.
func viewOf(files, dead []file, segments int, random *rand.Rand) *view.View {
	chunker := chunk.New(chunk.Options{})
	defer chunker.Close()
	shares := make([][]file, segments)
	for _, f := range slices.Concat(files, dead) {
		i := random.IntN(segments)
		shares[i] = slices.Insert(shares[i], random.IntN(len(shares[i])+1), f)
	}
	places := map[string]segment.Location{}
	for i, share := range shares {
		builder := segment.NewBuilder(segment.Recipe{Model: testModel, Dimensions: wordvec.Dimensions})
		for _, f := range share {
			text := []byte(f.text)
			builder.Add(segment.Source{Key: segment.KeyOf(f.path, merkle.Sum(text)), Text: text, File: chunker.Outline(chunk.Language(f.path), text)})
		}
		s, err := segment.Parse(fmt.Sprint(i), builder.Finish(nil))
		if err != nil {
			panic(err)
		}
		for entry, f := range share {
			if f.path != "dead.go" {
				places[f.path] = segment.Location{Segment: s, Entry: entry}
			}
		}
	}
	return view.Empty().With(places)
}

var vocabulary = strings.Fields("retry request parse token cache socket header queue buffer failed merge sort test")

func randomFiles(n int, random *rand.Rand) (files []file) {
	word := func() string { return vocabulary[random.IntN(len(vocabulary))] }
	for i := range n {
		var b strings.Builder
		for range random.IntN(4) {
			fmt.Fprintf(&b, "// %s %s\nfunc %s%s() {\n", word(), word(), word(), capitalise(word()))
			b.WriteString(strings.Repeat(fmt.Sprintf("\t%s.%s(\"%s of a %s\")\n", word(), word(), word(), word()), 1+random.IntN(40)) + "}\n\n")
		}
		text := b.String()
		if i > 0 && random.IntN(5) == 0 {
			text = files[random.IntN(i)].text
		}
		files = append(files, file{fmt.Sprintf("%s/d%d/%s.go", word(), i, word()), text})
	}
	return files
}

func TestAnswerDependsOnlyOnLiveFiles(t *testing.T) {
	type answer struct {
		Hit
		Features
	}
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		files, dead := randomFiles(1+random.IntN(120), random), randomFiles(20, random)
		for i := range dead {
			dead[i].path = "dead.go"
		}
		views := []*view.View{viewOf(files, nil, 1, random), viewOf(files, dead, 2+random.IntN(5), random)}
		for _, query := range []string{
			"retry the failed request", "parseToken", "cache.mergeSort", "tests for the queue", "token of a socket", "queue.go:30",
			"cache loses a header\nsortBuffer() fails at socket/d3/merge.go:12\n\tretry.parse(\"token of a cache\")",
		} {
			r := Request{Query: Parse(query), Limit: 1 + random.IntN(40), Model: []string{"", testModel}[random.IntN(2)]}
			if r.Semantic = r.Model != "" && random.IntN(3) == 0; random.IntN(3) == 0 {
				r.Accept = func(path string) bool { return len(path)%2 == 0 }
			}
			var answers [2][]answer
			for i, v := range views {
				r.Workers = 1 + 3*i
				hits, err := Search(v, r)
				if err != nil {
					t.Fatal(err)
				}
				for _, h := range hits {
					if r.Accept != nil && !r.Accept(v.Path(h.File)) || !(h.Score >= 0 && h.Score <= 1) {
						t.Fatalf("%q found %s with %v", query, v.Path(h.File), h.Score)
					}
					answers[i] = append(answers[i], answer{Hit{File: h.File, Chunk: h.Chunk, Score: h.Score}, h.Candidate.Features})
				}
			}
			if len(answers[0]) > r.Limit || !reflect.DeepEqual(answers[0], answers[1]) {
				t.Fatalf("%q gives\n%v\nand\n%v", query, answers[0], answers[1])
			}
		}
	})
}

func TestSimilarLeavesOutOnlyItsChunk(t *testing.T) {
	const text = "func retry() { sendRequest() }\n"
	v := viewOf([]file{{"a.go", text}, {"b.go", text}, {"c.go", "func retryAgain() { sendRequest() }\n"}}, nil, 1, rand.New(rand.NewPCG(1, 1)))
	at := v.Location(0)
	values, _ := at.Segment.Vectors(int(at.Segment.Entry(at.Entry).FirstRow), 1)
	hits, err := Search(v, Request{Query: Parse(""), Limit: 5, Model: testModel, Vector: values, Semantic: true, Except: &Hit{}})
	if err != nil || len(hits) != 2 || hits[0].File != 1 || hits[0].Score < 0.99 || hits[1].File != 2 {
		t.Errorf("got %+v, %v", hits, err)
	}
}

// A rectified network without biases is the sum of its inputs times its slopes.
func TestContributionsAddUpToTheScore(t *testing.T) {
	model := hybridWeights.Question
	model.Bias = Units{}
	c, random := Candidate{model: &model}, rand.New(rand.NewPCG(1, 1))
	for f := range c.Features {
		c.Features[f] = max(random.Float32()-0.4, 0)
	}
	var sum float32
	for _, part := range c.Contributions() {
		sum += part
	}
	if score := model.Score(&c.Features, new(Units)); score == 0 || math.Abs(float64(score-sum)) > 1e-3 {
		t.Errorf("the score is %v, and its parts add up to %v", score, sum)
	}
}

func TestFeatureNames(t *testing.T) {
	seen := map[string]bool{"": true}
	for f := range FeatureCount {
		if seen[f.String()] {
			t.Errorf("feature %d is named %q", f, f)
		}
		if seen[f.String()] = true; f.NeedsVectors() && lexicalWeights.Question.Linear[f] != 0 {
			t.Errorf("the lexical model weighs %v", f)
		}
	}
}
