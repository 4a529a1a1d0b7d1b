package scan

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// What each sign of relevance adds to a file's score. How often the words
// occur adds up to 1 more.
const (
	forNamed    = 2.0 // the query is the file's name
	forInName   = 1.0 // its words are in the name
	forSameLine = 3.0 // they share a line
	forPhrase   = 1.5 // in the order given
	forWhole    = 2.0 // not as parts of longer words
	forSameCase = 0.5
	forDefined  = 1.5 // on a line that defines or heads something
)

const (
	enoughHits  = 32   // more occurrences than this no longer move the score
	typicalSize = 8192 // bytes; a longer file needs more occurrences to rank as high
)

// The words that start a defining line, in code and in Markdown.
var (
	keywords = []string{"func", "type", "def", "class", "fn", "function", "struct", "interface", "enum", "export", "pub"}
	headings = []string{"#", "##", "###", "####"}
)

// query is what to look for.
type query struct {
	phrase *needle
	// words holds each word's spellings: composed and, where accents make that
	// differ, decomposed. The longest word, which tends to be the rarest, is first.
	words [][]*needle
}

func parse(text string) *query {
	var fields []string
	for _, field := range strings.Fields(norm.NFC.String(text)) {
		fields = append(fields, cmp.Or(strings.Trim(field, "\"`"), field))
	}
	q := &query{phrase: newNeedle(strings.Join(fields, " "))}
	slices.SortFunc(fields, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, word := range slices.Compact(fields) {
		spellings := []*needle{newNeedle(word)}
		if decomposed := norm.NFD.String(word); decomposed != word {
			spellings = append(spellings, newNeedle(decomposed))
		}
		q.words = append(q.words, spellings)
	}
	return q
}

// rank scores a file, and gives the offset of its best match. The score is zero
// unless every word is in the file's text or in its path.
func (q *query) rank(file string, data []byte) (score float64, at int) {
	var inText []*needle
	var anchor *needle // the word with the fewest lines to look at
	fewest, name := enoughHits+1, []byte(path.Base(file))
	for _, spellings := range q.words {
		word, hits := occurring(spellings, data, enoughHits)
		if hits == 0 {
			if _, inPath := occurring(spellings, []byte(file), 1); inPath == 0 {
				return 0, 0
			}
			score += 0.01
		} else {
			inText = append(inText, word)
			score += float64(hits) / (float64(hits) + 1 + float64(len(data))/typicalSize)
			if hits < fewest {
				anchor, fewest = word, hits
			}
		}
		if _, inName := occurring(spellings, name, 1); inName > 0 {
			score += forInName
		}
	}
	score /= float64(len(q.words))
	if stem, _, _ := bytes.Cut(name, []byte(".")); bytes.EqualFold(stem, q.phrase.text) || bytes.EqualFold(name, q.phrase.text) {
		score += forNamed
		if anchor == nil { // a file that was asked for by name need not mention itself
			score += forSameLine + forWhole + forSameCase
		}
	}
	if anchor == nil {
		return score, 0
	}
	definers := keywords
	if strings.EqualFold(path.Ext(file), ".md") {
		definers = headings
	}
	best, at := q.bestLine(data, anchor, inText, definers)
	return score + best, at
}

func occurring(spellings []*needle, data []byte, limit int) (*needle, int) {
	for _, word := range spellings {
		if hits := word.count(data, limit); hits > 0 {
			return word, hits
		}
	}
	return nil, 0
}

// bestLine rates each line that holds the anchor. The first of equals wins.
func (q *query) bestLine(data []byte, anchor *needle, words []*needle, definers []string) (best float64, bestAt int) {
	ordinary := forSameLine + forWhole + forSameCase // the most that a line gets without defining
	if len(q.words) > 1 {
		ordinary += forPhrase
	}
	for at := anchor.index(data, 0); at >= 0 && best < ordinary+forDefined; {
		start, end := lineAround(data, at)
		if defining := startsWithAny(data[start:end], definers); defining || best < ordinary {
			if score := q.rateLine(data[start:end], words, defining); score > best {
				best, bestAt = score, at
			}
		}
		at = anchor.index(data, end)
	}
	return best, bestAt
}

func (q *query) rateLine(line []byte, words []*needle, defining bool) float64 {
	score, wholeWords := 0.0, 0
	for _, word := range words {
		best := 0.0
		for at := word.index(line, 0); at >= 0; at = word.index(line, at+len(word.text)) {
			rating, end := forSameLine, at+len(word.text)
			if bytes.Equal(line[at:end], word.text) {
				rating += forSameCase
			}
			if isWhole(line[:at], line[end:]) {
				rating += forWhole
			}
			best = max(best, rating)
		}
		if best >= forSameLine+forWhole {
			wholeWords++
		}
		score += best / float64(len(q.words))
	}
	if len(q.words) > 1 && q.phrase.index(line, 0) >= 0 {
		score += forPhrase
	}
	if wholeWords == len(q.words) && defining {
		score += forDefined
	}
	return score
}

func isWhole(before, after []byte) bool {
	left, _ := utf8.DecodeLastRune(before)
	right, _ := utf8.DecodeRune(after)
	return !inWord(left) && !inWord(right)
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func startsWithAny(line []byte, words []string) bool {
	first, _, _ := bytes.Cut(bytes.TrimLeft(line, " \t"), []byte(" "))
	return slices.Contains(words, string(first))
}

func lineAround(data []byte, at int) (start, end int) {
	start, end = bytes.LastIndexByte(data[:at], '\n')+1, len(data)
	if i := bytes.IndexByte(data[at:], '\n'); i >= 0 {
		end = at + i
	}
	return start, end
}
