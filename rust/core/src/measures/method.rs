//! The measures by name, with their settings and limits.

use std::str::FromStr;

use serde::Deserialize;

use crate::{Error, Result};

/// A correlation measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Pearson,
    Spearman,
    /// Kendall's tau-b.
    Kendall,
    KendallA,
    KendallC,
    Gamma,
    /// Somers' D of y given x.
    SomersD,
    SomersDSymmetric,
    Hoeffding,
    Distance,
    Mic,
    Hsic,
    Rdc,
    /// Chatterjee's xi: how far y is a function of x.
    Xi,
    Polychoric,
    /// The column with fewer values is the ordinal one.
    Polyserial,
    CramersV,
    /// The correlation ratio: how far the mean of y differs between the labels of x.
    Eta,
}

impl Method {
    /// Every measure with its name, in the order of declaration.
    pub const ALL: [(Self, &str); 18] = [
        (Self::Pearson, "pearson"),
        (Self::Spearman, "spearman"),
        (Self::Kendall, "kendall"),
        (Self::KendallA, "kendall_a"),
        (Self::KendallC, "kendall_c"),
        (Self::Gamma, "gamma"),
        (Self::SomersD, "somers_d"),
        (Self::SomersDSymmetric, "somers_d_symmetric"),
        (Self::Hoeffding, "hoeffding"),
        (Self::Distance, "distance"),
        (Self::Mic, "mic"),
        (Self::Hsic, "hsic"),
        (Self::Rdc, "rdc"),
        (Self::Xi, "xi"),
        (Self::Polychoric, "polychoric"),
        (Self::Polyserial, "polyserial"),
        (Self::CramersV, "cramers_v"),
        (Self::Eta, "eta"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether the measure has a direction, as opposed to measuring dependence of any shape.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Pearson | Self::Spearman) || self.is_concordance() || self.is_latent()
    }

    /// Whether the measure is the correlation of normal variables behind ordered levels.
    pub fn is_latent(self) -> bool {
        matches!(self, Self::Polychoric | Self::Polyserial)
    }

    /// Whether the measure is concordant minus discordant pairs, over some denominator.
    pub fn is_concordance(self) -> bool {
        use Method::*;
        matches!(self, Kendall | KendallA | KendallC | Gamma | SomersD | SomersDSymmetric)
    }

    /// Whether only the order of the values counts.
    pub fn is_ordinal(self) -> bool {
        !matches!(self, Self::Pearson | Self::Distance | Self::Hsic | Self::Polyserial | Self::Eta)
    }

    /// Whether the time grows about as the square of the rows.
    pub fn is_quadratic(self) -> bool {
        matches!(self, Self::Mic | Self::Hsic)
    }

    /// Refuses more rows than the measure takes.
    pub fn check_rows(self, rows: usize) -> Result<()> {
        let most = if self.is_quadratic() { 200_000 } else { 2_000_000_000 };
        if rows <= most {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "{} takes at most {most} rows, and got {rows}. Use a sample of the rows{}.",
            self.name(),
            if rows <= 2_000_000_000 { ", or the method distance, hoeffding or xi" } else { "" },
        )))
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().find(|entry| entry.1 == name).map(|entry| entry.0).ok_or_else(|| {
            let names = Self::ALL.map(|entry| entry.1).join(", ");
            Error::Invalid(format!("Unknown method '{name}'. Choose from: {names}."))
        })
    }
}

/// A method with its settings.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub method: Method,
    /// MIC: grids have at most `n^alpha` cells.
    pub alpha: f64,
    /// MIC: candidate cuts for each column of a grid.
    pub c: f64,
    /// MIC: use the estimator MICe.
    pub mic_e: bool,
    /// RDC: the number of random features.
    pub k: usize,
    /// RDC: the scale of the random features.
    pub s: f64,
    /// Seeds RDC's features and the shuffles of a permutation test.
    pub seed: u64,
}

impl From<Method> for Measure {
    fn from(method: Method) -> Self {
        Self { method, alpha: 0.6, c: 15.0, mic_e: false, k: 20, s: 1.0 / 6.0, seed: 0 }
    }
}

impl Measure {
    /// A rough time for one pair of columns on one thread.
    pub fn nanos(&self, rows: usize) -> f64 {
        let n = rows as f64;
        match self.method {
            Method::Pearson => 0.25 * n,
            Method::Hoeffding | Method::Distance => 40.0 * n,
            Method::Rdc => 20.0 * n * self.k as f64,
            Method::Mic | Method::Hsic => n * (n + 500.0),
            Method::Polychoric => 5e4 + 4.0 * n,
            Method::Polyserial => 200.0 * n,
            _ => 8.0 * n,
        }
    }

    /// A generous estimate of the memory for one pair of columns, with their ranks.
    pub fn bytes(&self, rows: usize) -> f64 {
        let per_row = match self.method {
            Method::Distance | Method::Hoeffding | Method::Rdc => 160.0,
            Method::Mic | Method::Hsic => 256.0,
            _ => 64.0,
        };
        per_row * rows as f64
    }

    /// Whether x and y may change places.
    pub fn is_symmetric(&self) -> bool {
        match self.method {
            Method::SomersD | Method::Xi | Method::Eta => false,
            Method::Mic => !self.mic_e,
            _ => true,
        }
    }
}
