package crypto

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The vectors were computed from docs/security.md with other libraries than ours.
func TestVectors(t *testing.T) {
	var vectors struct {
		Entries  []struct{ Key, Namespace, Recipe, File, Digest, ID, EntryKey, Nonce, Plaintext, Sealed string }
		Messages []struct{ Identity, Recipient, Purpose, Message, Sealed string }
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/vectors.json")), &vectors); err != nil || len(vectors.Entries) == 0 || len(vectors.Messages) == 0 {
		t.Fatal("no vectors:", err)
	}
	unhex := func(s string) []byte { return must(hex.DecodeString(s)) }
	for i, v := range vectors.Entries {
		key, digest := must(ParseKey(v.Key)), Sum([]byte(v.File))
		s := key.Secret(v.Recipe, digest)
		got := fmt.Sprintf("%s %s %x %x %x", key.Reveal(), key.Namespace(), digest, s.Reveal(), s.seal(nil, unhex(v.Nonce), unhex(v.Plaintext)))
		if want := strings.Join([]string{v.Key, v.Namespace, v.Digest, v.ID + v.EntryKey, v.Sealed}, " "); got != want {
			t.Errorf("entry %d:\n got %s\nwant %s", i, got, want)
		}
	}
	for i, v := range vectors.Messages {
		identity := must(ParseIdentity(v.Identity))
		got, err := identity.Open(v.Purpose, unhex(v.Sealed))
		if err != nil || string(got) != v.Message || identity.Recipient().String() != v.Recipient {
			t.Errorf("message %d: %q, %v, to %s", i, got, err, identity.Recipient())
		}
	}
}

func TestOnlyTheRightSecretOpens(t *testing.T) {
	key, file := NewKey(), Sum([]byte("file"))
	right := key.Secret("recipe", file)
	otherID := right.Reveal()
	otherID[0]++
	wrong := map[string]Secret{
		"key":       NewKey().Secret("recipe", file),
		"recipe":    key.Secret("recipe2", file),
		"file":      key.Secret("recipe", Sum([]byte("file2"))),
		"namespace": RestoreSecret(Namespace{1}, right.Reveal()),
		"id":        RestoreSecret(key.Namespace(), otherID),
	}
	rapid.Check(t, func(t *rapid.T) {
		plaintext := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "part"), rapid.IntRange(0, 300).Draw(t, "times"))
		sealed := right.Seal([]byte("prefix"), plaintext)[len("prefix"):]
		if len(sealed) != SealedLen(len(plaintext)) || bytes.Equal(sealed, right.Seal(nil, plaintext)) {
			t.Fatal("wrong length, or a repeated nonce")
		}
		for name, s := range wrong {
			if _, err := s.Open(bytes.Clone(sealed)); !errors.Is(err, ErrOpen) {
				t.Fatalf("opened with another %s", name)
			}
		}
		at := rapid.IntRange(0, len(sealed)-1).Draw(t, "at")
		altered := bytes.Clone(sealed)
		altered[at] ^= 1
		for _, bad := range [][]byte{altered, bytes.Clone(sealed[:at])} {
			if _, err := right.Open(bad); !errors.Is(err, ErrOpen) {
				t.Fatal("opened after damage")
			}
		}
		if got, err := right.Open(sealed); err != nil || !bytes.Equal(got, plaintext) {
			t.Fatal("did not open:", err)
		}
	})
}

func TestPaddingMakesFewClassesAndWastesLittle(t *testing.T) {
	classes := map[int]bool{}
	for n := 1024; n < 1<<20; n++ {
		padded := paddedLen(n)
		if classes[padded] = true; padded < n+lengthLen || padded > n+lengthLen+n/15 {
			t.Fatalf("%d bytes pad to %d", n, padded)
		}
	}
	if len(classes) > 32*10 {
		t.Errorf("%d size classes", len(classes))
	}
}

func TestSumIgnoresOnlyLineEnds(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a\r\n")), 0, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		a, b := text.Draw(t, "a"), text.Draw(t, "b")
		same := strings.ReplaceAll(a, "\r\n", "\n") == strings.ReplaceAll(b, "\r\n", "\n")
		if (Sum([]byte(a)) == Sum([]byte(b))) != same {
			t.Fatal("digests equal:", !same)
		}
	})
}

func TestMessagesOpenOnlyAsAddressed(t *testing.T) {
	identity := NewIdentity()
	sealed := must(must(ParseRecipient(identity.Recipient().String())).Seal("chat", []byte("hello")))
	if _, err := identity.Open("tab", sealed); !errors.Is(err, ErrOpen) {
		t.Error("opened for another purpose")
	}
	if _, err := NewIdentity().Open("chat", sealed); !errors.Is(err, ErrOpen) {
		t.Error("opened for another identity")
	}
	if got, err := must(ParseIdentity(identity.Reveal())).Open("chat", sealed); err != nil || string(got) != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestKeysNeverPrint(t *testing.T) {
	key, identity := NewKey(), NewIdentity()
	secret := key.Secret("recipe", Digest{})
	var out bytes.Buffer
	for _, v := range []any{key, *key, identity, *identity, secret, &secret} {
		for _, v := range []any{v, struct{ private any }{v}, []any{v}} {
			for _, verb := range strings.Fields("%v %+v %#v %s %q %x %d %t") {
				fmt.Fprintf(&out, verb, v)
			}
			slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
			slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
		}
	}
	text := key.Reveal()
	_, mistyped := ParseKey(text[:len(text)-1])
	_, asPath := ReadKeyFile(text)
	_, asProgram := RunKeyCommand(t.Context(), nil, text)
	_, asRecipient := ParseRecipient(text)
	fmt.Fprint(&out, mistyped, asPath, asProgram, asRecipient)

	for _, raw := range [][]byte{key.root.bytes()[:9], identity.seed.bytes()[:9], secret.key.bytes()[:9]} {
		for _, form := range []string{
			string(raw), hex.EncodeToString(raw), base64.RawURLEncoding.EncodeToString(raw), base64.RawStdEncoding.EncodeToString(raw),
			strings.Trim(fmt.Sprintf("%d", raw), "[]"), strings.Trim(strings.TrimPrefix(fmt.Sprintf("%#v", raw), "[]byte"), "{}"),
		} {
			if strings.Contains(out.String(), form) {
				t.Errorf("key material was printed as %q", form)
			}
		}
	}
}

func TestParseKeyCatchesEverySlip(t *testing.T) {
	text := newKey(make([]byte, keyLen)).Reveal()
	for i := range text {
		for _, slip := range []string{text[:i], text[:i] + text[i+1:], text[:i] + string(text[i]^1) + text[i+1:]} {
			if _, err := ParseKey(slip); !errors.Is(err, ErrKeyFormat) {
				t.Errorf("ParseKey(%q): %v", slip, err)
			}
		}
	}
}

func TestKeySources(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions and programs")
	}
	want, path := NewKey(), filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte(want.Reveal()+"\r\na note\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadKeyFile(path); err != nil || got.Reveal() != want.Reveal() {
		t.Errorf("from a file: %v, %v", got, err)
	}
	if got, err := RunKeyCommand(t.Context(), nil, "cat", path); err != nil || got.Reveal() != want.Reveal() {
		t.Errorf("from a command: %v, %v", got, err)
	}
	if _, err := RunKeyCommand(t.Context(), nil, "cat", path, path+".absent"); err == nil || strings.Contains(err.Error(), keyPrefix) {
		t.Errorf("from a failing command: %v", err)
	}
	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadKeyFile(path); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("from a group-readable file: %v", err)
	}
}

func FuzzParsers(f *testing.F) {
	key, identity := newKey(make([]byte, keyLen)), newIdentity(make([]byte, keyLen))
	secret := key.Secret("", Digest{})
	f.Add([]byte(key.Reveal()))
	f.Add(secret.Seal(nil, []byte("x")))
	f.Add(must(identity.Recipient().Seal("", []byte("x"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if k, err := ParseKey(string(data)); err == nil && k.Reveal() != strings.TrimSpace(string(data)) {
			t.Error("a key has two spellings")
		}
		if got, err := unpad(data); err == nil && !bytes.HasPrefix(data[lengthLen:], got) {
			t.Error("unpad invented bytes")
		}
		if got, err := identity.Open("", data); err == nil && string(got) != "x" {
			t.Error("forged a message")
		}
		if got, err := secret.Open(bytes.Clone(data)); err == nil && string(got) != "x" {
			t.Error("forged an entry")
		}
	})
}

func BenchmarkSecret(b *testing.B) {
	key := NewKey()
	for b.Loop() {
		key.Secret("words 1, chunker 1, model builtin, language go", Digest{})
	}
}

func BenchmarkSum(b *testing.B) {
	file := bytes.Repeat([]byte("\tif err != nil { return err }\n"), 400)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		Sum(file)
	}
}

func BenchmarkOpen(b *testing.B) {
	secret := NewKey().Secret("", Digest{})
	sealed := secret.Seal(nil, make([]byte, 3000))
	scratch := bytes.Clone(sealed)
	b.SetBytes(3000)
	for b.Loop() {
		copy(scratch, sealed)
		must(secret.Open(scratch))
	}
}
