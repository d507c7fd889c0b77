package Template;
use strict;
use warnings;

sub fill {
    my ($text, $values) = @_;
    $text =~ s/\{\{(\w+)\}\}/$values->{$1} \/\/ ''/ge;
    return $text;
}

1;
