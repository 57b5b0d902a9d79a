module github.com/cuq-verifier/cuq

go 1.26
