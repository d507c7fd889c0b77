use strict;
use warnings;

my %SECONDS = (s => 1, m => 60, h => 3600, d => 86400);

my $text = shift // '';
my $total = 0;
my $parts = $text =~ s/\G(\d+(?:\.\d+)?)([dhms])/$total += $1 * $SECONDS{$2}; ''/ge;
if (!$parts or length $text) {
    print "invalid\n";
    exit 1;
}
print "$total\n";
