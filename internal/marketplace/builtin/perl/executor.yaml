name: perl
version: 1.0.0
description: Runs capabilities written in Perl, by calling execute(params, context) in their main.pl
supportedTypes: [perl]
entryPoint: executor.pl
