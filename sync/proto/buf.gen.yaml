# Run "buf generate" in this folder. The plugins' versions are those in go.mod.
version: v2
plugins:
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: ../..
    opt: module=github.com/merkledex/merkledex
  - local: [go, run, connectrpc.com/connect/cmd/protoc-gen-connect-go]
    out: ../..
    opt: [module=github.com/merkledex/merkledex, package_suffix=, simple]
