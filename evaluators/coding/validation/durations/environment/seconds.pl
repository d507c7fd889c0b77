use strict;
use warnings;

my %SECONDS = (s => 1, m => 60, h => 3600, d => 8640);

my $text = shift // '';
my ($number, $unit) = $text =~ /(\d+)([dhms])/;
print $number * $SECONDS{$unit}, "\n";
