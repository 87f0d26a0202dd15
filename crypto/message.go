package crypto

import (
	"crypto/ecdh"
	"crypto/hpke"
	"fmt"
)

const (
	identityPrefix  = "mdx-identity-1-"
	recipientPrefix = "mdx-recipient-1-"
	messageVersion  = 1
)

// An Identity is the private key of a service, such as an inference gateway,
// whose replicas share it. It is safe for concurrent use.
type Identity struct {
	private   func() hpke.PrivateKey // a function, so that fmt cannot look inside
	seed      hidden
	recipient *Recipient
}

// NewIdentity returns a random identity.
func NewIdentity() *Identity { return newIdentity(randomKey()) }

// ParseIdentity reads what [Identity.Reveal] returned.
func ParseIdentity(text string) (*Identity, error) {
	seed, err := decodeKey(identityPrefix, text)
	if err != nil {
		return nil, err
	}
	return newIdentity(seed), nil
}

func newIdentity(seed []byte) *Identity {
	private := must(hpke.DHKEM(ecdh.X25519()).NewPrivateKey(seed))
	return &Identity{func() hpke.PrivateKey { return private }, hide(seed), &Recipient{private.PublicKey()}}
}

// Reveal returns the identity as one line of text, to store.
func (i *Identity) Reveal() string { return encodeKey(identityPrefix, i.seed.bytes()) }

// Recipient returns the public half.
func (i *Identity) Recipient() *Recipient { return i.recipient }

// String names the identity by its public half.
func (i *Identity) String() string { return fmt.Sprintf("identity(%s)", i.recipient) }

// Open returns the message that [Recipient.Seal] was given for the same purpose.
func (i *Identity) Open(purpose string, sealed []byte) ([]byte, error) {
	if len(sealed) == 0 || sealed[0] != messageVersion {
		return nil, ErrOpen
	}
	padded, err := hpke.Open(i.private(), hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), messageInfo(purpose), sealed[1:])
	if err != nil {
		return nil, ErrOpen
	}
	return unpad(padded)
}

// A Recipient is the public key of an [Identity].
type Recipient struct{ public hpke.PublicKey }

// ParseRecipient reads what [Recipient.String] returned.
func ParseRecipient(text string) (*Recipient, error) {
	raw, err := decodeKey(recipientPrefix, text)
	if err != nil {
		return nil, err
	}
	return &Recipient{must(hpke.DHKEM(ecdh.X25519()).NewPublicKey(raw))}, nil
}

// String returns the recipient as one line of text, which is safe to publish.
func (r *Recipient) String() string { return encodeKey(recipientPrefix, r.public.Bytes()) }

// Seal pads and encrypts a message, which opens only for the same purpose. It
// says nothing of who sent it, and does not prevent replay.
func (r *Recipient) Seal(purpose string, message []byte) ([]byte, error) {
	box, err := hpke.Seal(r.public, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), messageInfo(purpose), appendPadded(nil, message))
	if err != nil {
		return nil, fmt.Errorf("seal to %s: %w", r, err)
	}
	return append([]byte{messageVersion}, box...), nil
}

func messageInfo(purpose string) []byte { return []byte("merkledex 1 message " + purpose) }
