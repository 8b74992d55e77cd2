mod against_regions;
mod examples;
mod points;
mod random;
mod regions;
