package scan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode"
	"unicode/utf8"
)

// commonFirst orders bytes by how often they occur in code and prose.
const commonFirst = " \te0t,rnaisx/oc.()l_pdu\"f1m=:g2bh{}yv-4368wk"

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// needle finds one string in any letter case, without changing the text's case
// first. It tests two of its rarest bytes at eight places at once, and compares
// in full only where both fit.
type needle struct {
	text []byte
	a, b probe
}

// probe is one byte of a needle, repeated across a machine word.
type probe struct {
	offset int
	loose  uint64 // the bits in which the letter's cases differ
	want   uint64 // the byte, with those bits set
}

func newNeedle(text string) *needle {
	loose := make([]byte, len(text))
	for at, r := range text {
		// The few cases of another length, such as the Kelvin sign for K, are not found.
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if spelled := string(other); len(spelled) == utf8.RuneLen(r) {
				for i := range len(spelled) {
					loose[at+i] |= spelled[i] ^ text[at+i]
				}
			}
		}
	}
	n := &needle{text: []byte(text)}
	rarest := func(except int) probe {
		best, most := 0, -1
		for i, c := range n.text {
			if r := rarity(c | loose[i]); r > most && i != except {
				best, most = i, r
			}
		}
		return probe{best, lowBits * uint64(loose[best]), lowBits * uint64(text[best]|loose[best])}
	}
	n.a = rarest(-1)
	n.b = rarest(n.a.offset)
	return n
}

func rarity(c byte) int {
	if c >= 0xc0 {
		return 0 // a whole script shares its leading bytes
	}
	if i := bytes.IndexByte([]byte(commonFirst), c); i >= 0 {
		return i
	}
	return len(commonFirst)
}

// index returns the needle's first place in data at or after from, or -1.
func (n *needle) index(data []byte, from int) int {
	for at, last := from, len(data)-len(n.text); at <= last; at++ {
		at += n.skip(data[at+n.a.offset:], data[at+n.b.offset:])
		if at <= last && bytes.EqualFold(data[at:at+len(n.text)], n.text) {
			return at
		}
	}
	return -1
}

// skip counts the leading places where the two probes do not both fit.
func (n *needle) skip(a, b []byte) int {
	looseA, wantA, looseB, wantB := n.a.loose, n.a.want, n.b.loose, n.b.want
	size := min(len(a), len(b))
	a, b = a[:size:size], b[:size:size]
	at := 0
	for ; at <= size-8; at += 8 {
		differ := (binary.LittleEndian.Uint64(a[at:at+8]) | looseA ^ wantA) | (binary.LittleEndian.Uint64(b[at:at+8]) | looseB ^ wantB)
		if zeros := (differ - lowBits) &^ differ & highBits; zeros != 0 { // its lowest bit marks the first zero byte
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
	for at < size && (a[at]|byte(looseA) != byte(wantA) || b[at]|byte(looseB) != byte(wantB)) {
		at++
	}
	return at
}

// count counts the needle's places in data, up to limit.
func (n *needle) count(data []byte, limit int) int {
	found := 0
	for at := 0; found < limit; at += len(n.text) {
		if at = n.index(data, at); at < 0 {
			break
		}
		found++
	}
	return found
}
