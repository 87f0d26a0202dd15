package crypto_test

import (
	"fmt"

	"github.com/merkledex/merkledex/crypto"
)

func Example() {
	key := crypto.NewKey()
	secret := key.Secret("recipe", crypto.Sum([]byte("package main\n")))
	sealed := secret.Seal(nil, []byte("the entry"))

	// A teammate has the key, and the same file with other line ends.
	theirKey, _ := crypto.ParseKey(key.Reveal())
	theirs := theirKey.Secret("recipe", crypto.Sum([]byte("package main\r\n")))
	entry, err := theirs.Open(sealed)
	fmt.Println(theirs.ID() == secret.ID(), string(entry), err)
	// Output: true the entry <nil>
}

func ExampleRecipient() {
	gateway := crypto.NewIdentity()
	sealed, _ := gateway.Recipient().Seal("chat", []byte("some context"))
	message, err := gateway.Open("chat", sealed)
	fmt.Println(string(message), err)
	// Output: some context <nil>
}
