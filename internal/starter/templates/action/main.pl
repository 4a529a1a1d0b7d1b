use strict;
use warnings;

# What it returns is the result, and what it prints is the log.
sub execute {
    my ($params, $context) = @_;
    print "Running in $context->{projectPath}\n";
    return { greeting => "Hello, $params->{name}!" };
}
