use strict;
use warnings;

my $cents = shift;
my $dollars = int(abs($cents) / 100);
1 while $dollars =~ s/^(\d+)(\d{3})/$1,$2/;
printf "%s\$%s.%02d\n", $cents < 0 ? '-' : '', $dollars, abs($cents) % 100;
