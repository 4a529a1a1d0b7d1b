name: ruby
version: 1.0.0
description: Runs capabilities written in Ruby, by calling execute(params, context) in their main.rb
supportedTypes: [ruby]
entryPoint: executor.rb
