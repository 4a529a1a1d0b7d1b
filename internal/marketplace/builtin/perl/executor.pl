#!/usr/bin/env perl
# Loads a capability's file, and calls its execute($params, $context).
use strict;
use warnings;
use JSON::PP;

my $json       = JSON::PP->new->utf8->allow_nonref->canonical;
my $request    = $json->decode(do { local $/; <STDIN> });
my $capability = $request->{context}{capability};
my $file       = "$capability->{path}/" . ($capability->{manifest}{entryPoint} // 'main.pl');

# Only the return value is the result. Whatever is printed, by children too, is log.
open my $result, '>&', \*STDOUT or die "cannot keep standard output: $!\n";
open STDOUT, '>&', \*STDERR or die "cannot redirect standard output: $!\n";
binmode STDOUT, ':utf8';
$| = 1;

-r $file or die "$file is missing\n";
do $file;
die $@ if $@;
defined &execute or die "$file must define execute(\$params, \$context)\n";
print {$result} $json->encode(scalar execute($request->{params}, $request->{context}));
