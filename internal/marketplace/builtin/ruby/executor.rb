#!/usr/bin/env ruby
# Loads a capability's file, and calls its execute(params, context).
require "json"

request = JSON.parse($stdin.read.force_encoding(Encoding::UTF_8))
capability = request["context"]["capability"]
file = File.join(capability["path"], capability["manifest"]["entryPoint"] || "main.rb")

# Only the return value is the result. Whatever is printed, by children too, is log.
result = $stdout.dup
$stdout.reopen($stderr)
$stdout.sync = true

load file
abort "#{file} must define execute(params, context)" unless respond_to?(:execute, true)
arguments = [request["params"], request["context"]]
arity = method(:execute).arity
result.write(JSON.generate(execute(*(arity.negative? ? arguments : arguments.first(arity)))))
