package Csv;
use strict;
use warnings;

sub parse {
    my $text = shift;
    my (@rows, @row);
    $text .= "\n" unless $text =~ /\n\z/;
    while ($text =~ /\G(?:"((?:[^"]|"")*)"|([^,\n]*))([,\n])/g) {
        my ($quoted, $bare, $end) = ($1, $2, $3);
        push @row, $bare // $quoted =~ s/""/"/gr;
        push @rows, [ splice @row ] if $end eq "\n";
    }
    return @rows;
}

sub line {
    return join(',', map { /[",\n]/ ? '"' . s/"/""/gr . '"' : $_ } @_) . "\n";
}

1;
