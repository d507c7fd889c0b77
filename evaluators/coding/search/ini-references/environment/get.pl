use strict;
use warnings;
use lib '.';
use Ini;

my ($file, $section, $key) = @ARGV;
my $value = eval { Ini::value(Ini::load($file), $section, $key) };
print defined $value ? "$value\n" : $@;
exit(defined $value ? 0 : 1);
