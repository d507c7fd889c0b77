use strict;
use warnings;
use lib '.';
use Csv;

local $/;
my @rows = Csv::parse(scalar <STDIN>);
my %place;
@place{ @{ $rows[0] } } = 0 .. $#{ $rows[0] };
print Csv::line(@$_[ @place{@ARGV} ]) for @rows;
