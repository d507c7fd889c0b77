package Csv;
use strict;
use warnings;

sub parse {
    my $text = shift;
    return map { [ split /,/ ] } split /\n/, $text;
}

sub line {
    return join(',', @_) . "\n";
}

1;
