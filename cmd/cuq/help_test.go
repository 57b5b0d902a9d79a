package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryCommandHasExamples(t *testing.T) {
	root := rootCommand()
	for _, command := range append(root.Commands(), root) {
		assert.Contains(t, command.Example, command.CommandPath())
	}
}
