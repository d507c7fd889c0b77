use strict;
use warnings;
use lib '.';
use Template;

my %values = map { split /=/, $_, 2 } @ARGV;
local $/;
print Template::fill(scalar <STDIN>, \%values);
