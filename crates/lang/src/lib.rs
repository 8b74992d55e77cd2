//! The .tio modelling language.
