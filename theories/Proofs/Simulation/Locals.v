(** * Requirements, and writes to locals
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Knowledge.
Import ListNotations.
Local Open Scope Z_scope.

(** Takes apart the next [let?] or [check?] of a computation that is known to succeed. *)
Tactic Notation "succeeds" hyp(ran) "as" simple_intropattern(result) ident(equation) :=
  match type of ran with
  | match ?first with _ => _ end = Some _ => destruct first as result eqn:equation; [|discriminate ran]
  end.

Section Locals.
Context {view : viewpoint}.

Definition unmet (held : PositiveMap.t Z) : list (property * term) -> option (property * term) :=
  find (fun r => negb (truthy (value_in L me held (snd r)))).

Lemma unmet_none {held : PositiveMap.t Z} {p : property} {condition : term} {others : list (property * term)} :
  unmet held ((p, condition) :: others) = None -> holds L (read me held) condition.
Proof. intros met. apply holds_truthy, negb_false_iff, (find_none _ _ met _ (or_introl eq_refl)). Qed.

Lemma pass_right {frame : valuation -> Prop} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}
    {required : list (property * term)} :
  forall {checks x y}, pass c claimed required checks x = Some y -> knows frame x rest held ghost ->
  match unmet held required with Some (p, _) => claimed p = false | None => knows frame y rest held ghost end.
Proof.
  induction required as [|[p condition] others IH]; intros checks x y passed knowing; cbn [pass unmet find snd] in *.
  { now injection passed as <-. }
  succeeds passed as [t|] known.
  assert (meaning : forall env, fits env x rest held ghost -> holds L env t <->
           truthy (value_in L me held condition) = true).
  { intros env fitting. now rewrite holds_truthy, (operand_right fitting _ _ known). }
  destruct (knows_witness knowing) as (env & _ & fitting). destruct (trivial t) eqn:evident.
  { rewrite (proj1 (meaning env fitting)) by now apply trivial_holds. exact (IH _ _ _ passed knowing). }
  succeeds passed as [|] checked. destruct (truthy _); cbn [negb].
  - apply (IH _ _ _ passed), (knows_next knowing); [reflexivity|]. intros other _ fits_other.
    now apply fits_assume, meaning.
  - destruct (hd None checks) as [why|]; [|now apply negb_true_iff].
    now apply (justified_holds fitting), meaning in checked.
Qed.

Lemma position_cases (y : positive) : (y < 7 -> y = 1 \/ y = 2 \/ y = 3 \/ y = 4 \/ y = 5 \/ y = 6)%positive.
Proof. lia. Qed.

Lemma read_local (held : PositiveMap.t Z) (y : positive) :
  (7 <= y)%positive -> read me held y = match PositiveMap.find y held with Some n => n | None => 0 end.
Proof. intros local. destruct y as [[[]|[]|]|[[]|[]|]|]; try reflexivity; now contradiction local. Qed.

Lemma read_write (held : PositiveMap.t Z) (x y : positive) (n : Z) :
  read me (write k x n held) y = if ((7 <=? y) && (y =? x))%positive then wrap (type_of k x) n else read me held y.
Proof.
  destruct (Pos.leb_spec 7 y) as [local|position]; cbn [andb].
  - rewrite !read_local by exact local. unfold write.
    destruct (Pos.eqb_spec y x) as [->|different]; [now rewrite PositiveMap.gss|now rewrite PositiveMap.gso].
  - now destruct (position_cases y position) as [->|[->|[->|[->|[->| ->]]]]].
Qed.

Lemma read_written (held : PositiveMap.t Z) (x : positive) (n : Z) :
  (7 <=? x)%positive = true -> read me (write k x n held) x = wrap (type_of k x) n.
Proof. intros local. now rewrite read_write, local, Pos.eqb_refl. Qed.

Lemma write_typed (held : PositiveMap.t Z) (x : positive) (n : Z) : well_typed held -> well_typed (write k x n held).
Proof.
  intros typed y. rewrite read_write. destruct (7 <=? y)%positive, (Pos.eqb_spec y x) as [->|_]; try apply typed.
  apply wrap_has_type.
Qed.

Lemma write_elsewhere (held : PositiveMap.t Z) (ghost : slot -> Z) (x : positive) (n : Z) (s : slot) :
  Local x <> s -> slot_value (write k x n held) ghost s = slot_value held ghost s.
Proof.
  destruct s as [y| | | | | |]; try reflexivity. intros different. cbn [slot_value]. rewrite read_write.
  destruct (Pos.eqb_spec y x); [congruence|now rewrite andb_false_r].
Qed.

Lemma evident_type_right (held : PositiveMap.t Z) (value : term) :
  well_typed held -> has_type (evident_type k value) (value_in L me held value).
Proof.
  assert (boolean : forall b, has_type Bool (Z.b2z b)) by now intros [].
  intros typed. destruct value as [| | |[]]; try exact I; try apply boolean. apply typed.
Qed.

Context {frame : valuation -> Prop} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}.
Hypothesis knowing : knows frame x rest held ghost.

Lemma name_local_right {target fresh : positive} {y : context} (after : PositiveMap.t Z) :
  name_local k target fresh x = Some y -> well_typed after ->
  (forall s, Local target <> s -> slot_value after ghost s = slot_value held ghost s) -> knows frame y rest after ghost.
Proof.
  unfold name_local. intros named typed elsewhere. succeeds named as [z|] declared. injection named as <-.
  apply (knows_reframe (knows_declare knowing (read me after target) declared)); [reflexivity|].
  intros env [framed value] fitting. split; [exact framed|]. apply fits_assume.
  - apply (fits_with_slots fitting _ _ _ typed),
      (update_right (fits_slots fitting) (Local target) (Some (Var fresh)) _ elsewhere).
    now intros t [= <-].
  - apply holds_Fits. cbn [eval]. rewrite value. apply typed.
Qed.

(** The thread writes [n], and [value] is something that wraps to the same. *)
Lemma set_local_right {target : positive} {value : option term} {from : type} {how : result} {y : context} (n : Z) :
  set_local k c target value from how x = Some y ->
  (forall env t, fits env x rest held ghost -> value = Some t ->
     has_type from (eval L env t) /\ wrap (type_of k target) (eval L env t) = wrap (type_of k target) n) ->
  knows frame y rest (write k target n held) ghost.
Proof.
  unfold set_local. intros ran meaning. succeeds ran as [|] local.
  assert (typed : well_typed (write k target n held)).
  { destruct (knows_witness knowing) as (env & _ & fitting). apply write_typed, fitting. }
  assert (becomes : forall new, (forall env, fits env x rest held ghost ->
                                  denotes env new (wrap (type_of k target) n)) ->
                    knows frame (with_slots (update (Local target) new (slots x)) x) rest
                      (write k target n held) ghost).
  { intros new denoting. apply (knows_next knowing); [reflexivity|]. intros env _ fitting.
    apply (fits_with_slots fitting _ _ _ typed), (update_right (fits_slots fitting)); [apply write_elsewhere|].
    cbn [slot_value]. rewrite read_written by exact local. now apply denoting. }
  destruct how as [|why|fresh|].
  - destruct value as [t|]; [|discriminate]. injection ran as <-. apply (becomes (Some _)). intros env fitting u [= <-].
    destruct (meaning env t fitting eq_refl) as [in_range <-]. destruct includes eqn:wider.
    + symmetry. eapply wrap_typed, includes_has_type; eassumption.
    + now rewrite eval_simplify, eval_Wrap.
  - destruct value as [t|]; [|discriminate]. succeeds ran as [|] proved. injection ran as <-.
    apply (becomes (Some _)). intros env fitting u [= <-]. destruct (meaning env t fitting eq_refl) as [_ <-].
    symmetry. apply wrap_typed, holds_Fits, (justified_holds fitting proved).
  - apply (name_local_right _ ran typed), write_elsewhere.
  - injection ran as <-. now apply (becomes None).
Qed.

Lemma set_unknown_right {target : positive} {how : result} {y : context} (n : Z) :
  set_local k c target None Integer how x = Some y -> knows frame y rest (write k target n held) ghost.
Proof. intros ran. now apply (set_local_right n ran). Qed.

Lemma set_operand_right {target : positive} {value : term} {how : result} {y : context} :
  set_local k c target (operand c x value) (evident_type k value) how x = Some y ->
  knows frame y rest (write k target (value_in L me held value) held) ghost.
Proof.
  intros ran. apply (set_local_right _ ran). intros env t fitting known. rewrite (operand_right fitting _ _ known).
  split; [apply evident_type_right, fitting|reflexivity].
Qed.

Lemma forget_array_right (first : positive) (count index n : Z) :
  0 <= index < count ->
  knows frame (with_slots (forget (in_array first count) (slots x)) x) rest
    (write k (element first index) n held) ghost.
Proof.
  intros in_range. apply (knows_next knowing); [reflexivity|]. intros env _ fitting.
  apply (fits_with_slots fitting); [apply write_typed, fitting|]. apply (forget_right (fits_slots fitting)).
  intros s outside. apply write_elsewhere. intros <-. unfold in_array, element in outside.
  rewrite Z2Pos.id, andb_false_iff, Z.leb_gt, Z.ltb_ge in outside; lia.
Qed.
End Locals.
