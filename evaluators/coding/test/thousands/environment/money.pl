use strict;
use warnings;

my $cents = shift;
my $dollars = int($cents / 100);
$dollars =~ s/(\d)(\d{3})$/$1,$2/;
print '$', $dollars, '.', $cents % 100, "\n";
