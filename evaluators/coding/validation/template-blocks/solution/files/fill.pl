use strict;
use warnings;
use lib '.';
use Template;

my %values = map { split /=/, $_, 2 } @ARGV;
local $/;
my $text = Template::fill(scalar <STDIN>, \%values);
print $text // "unbalanced\n";
exit(defined $text ? 0 : 1);
