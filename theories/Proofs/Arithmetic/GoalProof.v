(** * A goal with evidence holds
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Goal.
From Cuq Require ArithProof.
Import ListNotations.

Definition premises_hold (L : launch) (env : valuation) (g : goal) : Prop :=
  forall r, match r with Clause _ _ => True | _ => holds L env (premise g r) end.

Definition valid (L : launch) (g : goal) : Prop := forall env, premises_hold L env g -> holds L env (claim g).

Lemma trivial_holds (L : launch) (env : valuation) (t : term) : trivial t = true -> holds L env t.
Proof.
  destruct t as [n| | |[] a b unused]; try discriminate; cbn [trivial].
  - apply (holds_truthy L env (Const n)).
  - intros ->%term_eqb_eq. unfold holds. cbn [eval compute]. now rewrite Z.eqb_refl.
Qed.

Lemma holds_simplify (L : launch) (env : valuation) (t : term) : holds L env (simplify t) <-> holds L env t.
Proof. unfold holds. now rewrite eval_simplify. Qed.

Lemma instance_holds (L : launch) (env : valuation) (inputs : positive -> term) (cl : clause) :
  (forall i, eval L env (inputs i) = input L i) ->
  forall vars bound values, (forall x, eval L env (vars x) = bound x) -> satisfies L bound cl ->
  holds L env (instance inputs vars cl values).
Proof.
  intros same_inputs. induction cl as [condition|x low limit body IH]; intros vars bound values same_vars satisfied.
  - unfold holds. cbn [instance]. now rewrite eval_substitute, (eval_pointwise _ _ bound).
  - destruct values as [|value rest]; [discriminate|]. apply holds_Implies. rewrite holds_Within.
    rewrite !eval_substitute, !(eval_pointwise _ _ bound _ same_vars) by exact same_inputs. intros in_range.
    apply (IH _ (assign bound x (eval L env value))); [|exact (satisfied _ in_range)].
    intros y. unfold assign. now destruct (Pos.eqb y x).
Qed.

Section Goals.
Context {c : contract} {L : launch}.
Hypothesis is_allowed : allowed c L.

Lemma eval_pinned (env : valuation) (i : positive) : eval L env (pinned (requires c) i) = input L i.
Proof.
  apply Forall_app in is_allowed as [_ required]. induction required as [|cl rest satisfied _ IH]; [reflexivity|].
  destruct cl as [[| | |op a b unused]|]; try exact IH. destruct op; try exact IH.
  destruct a as [| |j|]; try exact IH. destruct b as [n| | |]; try exact IH.
  cbn [pinned]. destruct (Pos.eqb_spec i j) as [->|_]; [|exact IH].
  symmetry. now apply (holds_Equal L (fun _ => 0%Z) (Input j) (Const n)).
Qed.

Lemma eval_pin (env : valuation) (t : term) : eval L env (pin c t) = eval L env t.
Proof. apply eval_substitute, eval_pinned. Qed.

Lemma holds_pin (env : valuation) (t : term) : holds L env (pin c t) <-> holds L env t.
Proof. unfold holds. now rewrite eval_pin. Qed.

Lemma clause_holds (env : valuation) (g : goal) (n : nat) (values : list term) :
  holds L env (hypothesis c g (Clause n values)).
Proof.
  apply holds_simplify, (instance_holds L env _ _ (eval_pinned env) _ (fun _ => 0%Z)); [reflexivity|].
  destruct (nth_in_or_default n (clauses c) (Holds one)) as [listed| ->]; [|discriminate].
  exact (proj1 (Forall_forall _ _) is_allowed _ listed).
Qed.

Theorem justified_sound (g : goal) (why : evidence) : justified c g why = true -> valid L g.
Proof.
  destruct why as [uses certificate]. intros proved env premises.
  cbn [justified] in proved. apply (ArithProof.proves_sound _ _ _ proved), Forall_map, Forall_forall. intros r _.
  specialize (premises r). destruct r; try exact premises. apply clause_holds.
Qed.

Theorem discharged_sound (goals : list goal) (whys : list evidence) :
  discharged c goals whys = true -> forall g, In g goals -> valid L g.
Proof.
  rewrite <- Forall_forall. revert whys. induction goals as [|g rest IH]; intros whys; [constructor|]. cbn [discharged].
  destruct (trivial (claim g)) eqn:evident.
  - constructor; [intros env _; now apply trivial_holds|eauto].
  - destruct whys as [|why later]; [discriminate|]. destruct (justified c g why) eqn:proved; [|discriminate].
    constructor; eauto using justified_sound.
Qed.
End Goals.
