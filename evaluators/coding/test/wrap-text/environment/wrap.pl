use strict;
use warnings;

my $width = shift;

sub wrap {
    my @lines;
    my $line = '';
    for my $word (split ' ', shift) {
        if (length("$line $word") >= $width) {
            push @lines, $line;
            $line = '';
        }
        $line = $line ? "$line $word" : $word;
    }
    return join '', map { "$_\n" } @lines, $line;
}

local $/;
print join "\n", map { wrap($_) } split /\n\n/, <STDIN>;
