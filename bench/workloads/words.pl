# Builds an index of made-up lines of text and sorts it: Perl's usual strings, arrays and hashes.
use strict;
use warnings;

my ($state, $total) = (1, 0);
for my $turn (1 .. 3) {
    my %index;
    for my $number (1 .. 20_000) {
        my $line = join ' ', map { $state = $state * 48_271 % 2_147_483_647; 'w' . $state % 9_000 } 1 .. 8;
        push @{ $index{ ucfirst $_ } }, { line => $number, text => $line } for split / /, $line;
    }
    $total += length join ',', map { "$_=" . @{ $index{$_} } } sort keys %index;
}
print "$total\n";
