mod against_regions;
mod points;
mod random;
mod regions;
