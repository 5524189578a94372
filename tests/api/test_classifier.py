import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import adbench

RNG = np.random.default_rng(0)
Y = np.arange(120) % 3
X = RNG.normal(size=(120, 6)) + np.outer(Y, [2, -2, 1, 0, 0, 0])
LOGISTIC = adbench.Sklearn(LogisticRegression(tol=1e-10, max_iter=1000))
QUICK = {"steps": 25, "learning_rate": 0.01, "ema": 0}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        adbench.Classifier(adbench.Sklearn(LogisticRegression())),
        adbench.Classifier("supervised", QUICK | {"precision": "float64"}),  # tolerances are 1e-7
    ],
    ids=["logistic", "neural"],
)
def test_scikit_learns_estimator_checks(model):
    results = check_estimator(model, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert list(failed) == ["check_classifiers_classes"], failed
    assert "-1 marks an unlabelled row" in str(failed["check_classifiers_classes"])
    assert sum(result["status"] == "passed" for result in results) > 45


def test_it_equals_scikit_learns_own_preprocessing():
    x = np.where(RNG.random(X.shape) < 0.05, np.nan, X)
    steps = SimpleImputer(strategy="median"), StandardScaler(), SelectKBest(k=3)
    expected = make_pipeline(*steps, LOGISTIC.estimator).fit(x[:90], Y[:90])
    model = adbench.Classifier(LOGISTIC, top=3, preprocessing="median").fit(x[:90], Y[:90])
    assert model.predict_proba(x[90:]) == pytest.approx(expected.predict_proba(x[90:]), abs=1e-5)


@pytest.mark.parametrize("name", ["stagemix", "fixmatch", "cdr-tree"])
def test_it_works_in_a_pipeline_and_survives_joblib(cohort, name):
    x = cohort[["memory", "fluency"]].set_axis(["CDRSB", "MMSETOTAL"], axis=1)
    y = cohort.dx.astype(object).mask(cohort.index >= 45, -1)
    settings = {"steps": 2} if name == "fixmatch" else {}
    model = adbench.Classifier(name, settings, classes=["NC", "MCI", "AD"])
    pipeline = make_pipeline(SimpleImputer().set_output(transform="pandas"), model).fit(x, y)
    assert list(model.classes_) == ["AD", "MCI", "NC"]
    joblib.dump(pipeline, "model.joblib")
    assert joblib.load("model.joblib").predict_proba(x) == pytest.approx(pipeline.predict_proba(x))


def test_it_reads_a_dataframe_as_predict_does(clinic):
    clinic = clinic.assign(id=[f"P{n}" for n in range(60)], sex=["F", "M"] * 30)
    clinic = clinic.assign(amyloid=["+", "-", "-", "+", "-"] * 12)
    clinic.loc[3, "mmse"], clinic.loc[50:, "dx"] = 999, None
    x, new = clinic.drop(columns="dx"), clinic[1:3].assign(mmse=[999, 25]).iloc[:, :0:-1]
    model = adbench.Classifier("logistic", classes=["NC", "MCI", "AD"]).fit(x, clinic.dx)
    expected = adbench.predict("logistic", clinic, new, label="dx")
    assert list(expected.missing_features) == [1, 0]
    probabilities = expected[["p_AD", "p_MCI", "p_NC"]].to_numpy()
    assert model.predict_proba(new) == pytest.approx(probabilities, abs=1e-3)
    assert model.predict_proba(new.map(lambda _: None)).shape == (2, 3)
    assert cross_val_score(model, x[:50], clinic.dx[:50], cv=3, error_score="raise").mean() > 0.5


def test_what_a_run_leaves_out_is_no_feature(clinic, read):
    table = clinic.assign(id=np.arange(60) + 1000, site=[1, 2] * 30, seen="2020-01-31")
    model = adbench.Classifier("lda").fit(table, table.dx)
    assert set(model.features_) == set(read(table, label="dx").features)
    assert set(model.dropped_) == {"id", "site", "seen", "dx"}
    assert adbench.Classifier("lda", features="mmse").fit(table, table.dx).features_ == ("mmse",)


class Spy:
    def fit(self, train):
        def predictor(rows):
            return np.full((len(rows), train.n_classes), 1 / train.n_classes)

        predictor.train = train
        return predictor


@pytest.mark.parametrize("labels", [[0, 1, -1], [0.0, 1.0, -1.0], ["a", "b", -1]])
@pytest.mark.parametrize("dtype", [None, object])
def test_minus_one_marks_the_unlabelled(labels, dtype):
    model = adbench.Classifier(Spy()).fit(X, np.array(labels, dtype)[Y], groups=np.arange(120) % 30)
    train = model.predictor_.train
    assert (len(train.x), len(train.unlabelled), len(set(train.people))) == (80, 40, 20)
    assert list(model.classes_) == labels[:2]


def test_unlabelled_rows_do_not_count_as_errors():
    y = np.where(np.arange(120) % 4 == 0, Y, -1)
    assert cross_val_score(adbench.Classifier(LOGISTIC), X * 1.0 + 9 * Y[:, None], y).min() == 1


@given(st.permutations(["NC", "MCI", "AD"]))
def test_the_order_of_classes_never_mixes_up_the_columns(order):
    y = np.array(["NC", "MCI", "AD"])[Y]
    model, plain = (adbench.Classifier(LOGISTIC, classes=c).fit(X, y) for c in (order, None))
    assert model.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=1e-5)
    assert (model.predict(X) == plain.predict(X)).all()


def test_grid_search_reaches_the_settings():
    grid = {"settings": [{"alpha": 1e9}, {"alpha": 1}]}
    search = GridSearchCV(adbench.Classifier(LOGISTIC), grid, scoring="neg_log_loss", cv=3)
    assert search.fit(X, Y).best_params_ == {"settings": {"alpha": 1}}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (adbench.Classifier("dsl"), "Did you mean 'dssl'"),
        (adbench.Classifier("dssl", {"treshold": 1}), "Did you mean 'threshold'"),
        (adbench.Classifier("voxel-svm"), "needs scans"),
        (adbench.Classifier("cdr-tree"), "needs CDRSB"),
        (adbench.Classifier("lda", top=-1), "top"),
        (adbench.Classifier("lda", classes=[0, 1]), "y holds 2"),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(adbench.InputError, match=message):
        model.fit(X, Y)
