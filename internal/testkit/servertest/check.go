package servertest

import (
	"iter"
	"reflect"
	"strings"
	"time"
)

// Check ends the test on an error.
func (s *Server) Check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Equal fails the test unless got is deeply equal to want.
func (s *Server) Equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// Contains fails the test unless text has each of the words.
func (s *Server) Contains(text string, words ...string) {
	s.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.Errorf("%q is missing from: %.2000s", word, text)
		}
	}
}

// Lacks fails the test if text has the word.
func (s *Server) Lacks(text, word string) {
	s.Helper()
	if strings.Contains(text, word) {
		s.Errorf("%q shows in: %.2000s", word, text)
	}
}

// All collects a list, and ends the test on an error.
func All[T any](s *Server, list iter.Seq2[T, error]) (items []T) {
	s.Helper()
	for item, err := range list {
		s.Check(err)
		items = append(items, item)
	}
	return items
}

// Eventually waits up to a minute for what no event announces.
func (s *Server) Eventually(what string, holds func() bool) {
	s.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(giveUp) {
			s.Fatal("waited in vain for", what)
		}
	}
}
